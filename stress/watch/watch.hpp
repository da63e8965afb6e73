#pragma once

#include <span>
#include <string>

#include "common/handles.hpp"
#include "reports/analysis/report.hpp"
#include "reports/triage/triage.hpp"

namespace rigcheck {

struct Watched {
  int status = 0;  // as a shell gives it
  Report report;   // of the monitors
  TriageResult finding;
};

// Runs a command under the monitors, which it journals. The command has this process's input and signals, and its
// output passes through unchanged: its standard output to `output`.
Watched watch_command(std::span<const std::string> command, const RunStart& start, Fd journal, int output);

}  // namespace rigcheck
