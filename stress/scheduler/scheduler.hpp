#pragma once

#include <functional>

#include "reports/analysis/report.hpp"

namespace rigcheck {

struct RunOptions {
  Path folder;
  bool stop_on_error = false;
  std::function<void(const Progress&, std::uint64_t errors)> show_progress;  // must not block
};

// Runs the plan and journals it in the folder. Throws InputError or Obstacle only before anything has run.
Report run_plan(const RunStart& start, const RunOptions& options);

}  // namespace rigcheck
