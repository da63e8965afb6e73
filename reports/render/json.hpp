#pragma once

#include "reports/analysis/comparison.hpp"
#include "reports/triage/triage.hpp"

namespace rigcheck {

std::string report_json(const Report& report);
std::string probe_json(const Machine& machine);
std::string plan_json(const Plan& plan);
std::string triage_json(const TriageResult& result);
std::string comparison_json(const Comparison& comparison);

}  // namespace rigcheck
