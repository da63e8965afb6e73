#pragma once

#include "reports/analysis/report.hpp"

namespace rigcheck {

// What the trials of `rigcheck diagnose` have shown.
struct Diagnosis {
  struct Arm {
    Seconds seconds{};
    int trials = 0;
    int failed = 0;
  };
  std::map<std::string, Arm> arms;  // by the trials' names
  std::vector<int> failed_trials;
  std::optional<int> min_failing_workers;  // of the loader
  std::optional<int> max_clean_workers;    // below that, with the rest of the load the same
  std::optional<int> smallest_failing;     // the trial with the fewest processes
};

Diagnosis diagnose_trials(const Report& report);

// Its findings in sentences. Empty for any other run.
std::vector<std::string> diagnosis_lines(const Report& report);

}  // namespace rigcheck
