#pragma once

#include <string>

#include "reports/analysis/report.hpp"

namespace rigcheck {

std::string report_text(const Report& report);
std::string machine_text(const Machine& machine);

// What a run is doing just now, on one line.
std::string progress_text(const Plan& plan, const Progress& progress, std::uint64_t errors);

}  // namespace rigcheck
