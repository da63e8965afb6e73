#pragma once

#include <vector>

#include "probes/system_root.hpp"
#include "reports/analysis/report.hpp"
#include "reports/stored/cut_off.hpp"

namespace rigcheck {

// For a run under which this machine went down: the error, and what the logs still say about it.
std::vector<Record> reset_records(const Report& report, const CutOff& cut, const SystemRoot& root);

}  // namespace rigcheck
