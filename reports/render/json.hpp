#pragma once

#include <string>

#include "reports/analysis/report.hpp"

namespace rigcheck {

std::string report_json(const Report& report);
std::string probe_json(const Machine& machine);

}  // namespace rigcheck
