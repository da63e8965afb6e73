#pragma once

#include "reports/analysis/evidence.hpp"

namespace rigcheck {

// Most likely first. It reads the report's errors, plan, progress and telemetry.
std::vector<Suspect> find_suspects(const Report& report);

// The parts of that. Each takes the errors that it explains out of `faults`.
std::vector<Suspect> suspect_cells(const Report& report, Faults& faults);
std::vector<Suspect> suspect_cores(const Report& report, Faults& faults);
std::vector<Suspect> suspect_ram(const Report& report, Faults& faults);
std::vector<Suspect> suspect_devices(const Report& report, Faults& faults);
// These say when errors come, not where, so they take none.
std::vector<Suspect> suspect_conditions(const Report& report, const Faults& faults);

// Adds what to do about a suspect, and for RAM its speed and the modules in question.
void add_next_steps(const Report& report, Suspect& suspect);

// Errors of one worker that come closer together than this are one event.
constexpr Seconds kBurst = 30ms;

// How sure a concentration makes a place, by how often chance would give it. One event never gives much.
inline Confidence confidence_of(double chance, std::size_t events) {
  if (chance < 1e-4 && events >= 4) {
    return Confidence::kHigh;
  }
  return chance < 0.02 && events >= 2 ? Confidence::kMedium : Confidence::kLow;
}

// The same for a part that errors name by themselves.
inline Confidence confidence_of(std::size_t events) {
  if (events >= 4) {
    return Confidence::kHigh;
  }
  return events >= 2 ? Confidence::kMedium : Confidence::kLow;
}

// The physical cores that read or wrote the data of these faults.
std::vector<int> cores_of(const Report& report, const Faults& faults);

}  // namespace rigcheck
