#include "reports/analysis/diagnosis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "common/text.hpp"
#include "reports/analysis/statistics.hpp"
#include "reports/analysis/work_shares.hpp"

namespace rigcheck {

Diagnosis diagnose_trials(const Report& report) {
  Diagnosis result;
  const std::vector<Stage>& trials = report.start.plan.stages;
  std::vector<int> clean_counts;
  for (int index = 0; index < std::ssize(trials) && report.start.plan.experiment; ++index) {
    const Stage& trial = trials[index];
    const bool failed = report.tallies.by_stage.contains(index);
    Diagnosis::Arm& arm = result.arms[trial.name];
    arm = {arm.seconds + report.stages[index].seconds, arm.trials + 1, arm.failed + (failed ? 1 : 0)};
    const int workers = loader_workers(trial);
    if (failed) {
      result.failed_trials.push_back(index);
      if (!result.smallest_failing || trial.tasks.size() < trials[*result.smallest_failing].tasks.size()) {
        result.smallest_failing = index;
      }
      if (workers > 0) {
        result.min_failing_workers = std::min(workers, result.min_failing_workers.value_or(workers));
      }
    } else if (report.stages[index].complete && workers > 0 && trial.tested_bytes > 0) {
      clean_counts.push_back(workers);
    }
  }
  for (const int workers : clean_counts) {
    if (workers < result.min_failing_workers) {
      result.max_clean_workers = std::max(workers, result.max_clean_workers.value_or(0));
    }
  }
  return result;
}

std::vector<std::string> diagnosis_lines(const Report& report) {
  const Diagnosis diagnosis = diagnose_trials(report);
  std::vector<std::string> lines;
  if (diagnosis.smallest_failing) {
    const Stage& smallest = report.start.plan.stages[*diagnosis.smallest_failing];
    lines.push_back(fmt::format(
        "the smallest load that failed: {}; repeat it with `rigcheck run reproduce.yaml{}` in the run's folder",
        smallest.name, smallest.flags));
  } else if (!diagnosis.arms.empty() && report.error_count == 0) {
    lines.push_back(
        fmt::format("no error in {}: that rules out, with 95% confidence, a fault that strikes more often than every "
                    "{} under such load",
                    format_duration(report.seconds()), format_duration(least_time_between_events(report.seconds()))));
  }
  if (diagnosis.min_failing_workers) {
    lines.push_back(fmt::format("it fails with {}{}", counted(*diagnosis.min_failing_workers, "loader worker"),
                                diagnosis.max_clean_workers
                                    ? fmt::format(", and was clean with {}", *diagnosis.max_clean_workers)
                                    : ", the fewest that were tried"));
  }
  std::vector<std::pair<std::string, Diagnosis::Arm>> arms(diagnosis.arms.begin(), diagnosis.arms.end());
  std::ranges::sort(
      arms, [](const auto& one, const auto& other) { return strverscmp(one.first.c_str(), other.first.c_str()) < 0; });
  for (const auto& [name, arm] : arms) {
    lines.push_back(fmt::format("  {:<41} {} of {} failed, in {}", name, arm.failed, counted(arm.trials, "trial"),
                                format_duration(arm.seconds)));
  }
  return lines;
}

}  // namespace rigcheck
