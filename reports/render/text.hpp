#pragma once

#include "reports/analysis/comparison.hpp"
#include "reports/triage/triage.hpp"

namespace rigcheck {

std::string report_text(const Report& report);
std::string probe_text(const Machine& machine);
std::string plan_text(const Plan& plan);
std::string triage_text(const TriageResult& result);
std::string comparison_text(const Comparison& comparison);

// Breaks lines at spaces to fit a terminal, under their own indent.
std::string wrapped(std::string_view text, std::size_t columns);

}  // namespace rigcheck
