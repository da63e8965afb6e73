#pragma once

#include "reports/analysis/error_events.hpp"
#include "reports/analysis/report.hpp"

namespace rigcheck {

constexpr auto kFailingProgramsFile = "failing-programs.yaml";

// Adds the instructions that these errors name, and their lane if they agree on one.
void name_instructions(const Faults& faults, Suspect& suspect);

// A profile that runs just the programs that failed, each on the CPU that it failed on. Empty if none did.
std::string failing_programs_profile(const Report& report);

}  // namespace rigcheck
