#pragma once

#include <functional>

#include "common/folder.hpp"
#include "common/handles.hpp"
#include "reports/analysis/analysis.hpp"

namespace rigcheck {

struct RunOptions {
  Folder folder;  // scratch files go into a folder inside it
  bool stop_on_error = false;
  bool ignore_temperature = false;
  std::function<void(const Analysis&, const Progress&)> show_progress;  // must not block
  std::function<void()> report_after_crash;                             // see Guardian
  // Asked for more stages once the plan's have run.
  std::function<std::optional<Stage>(const Report&)> next_trial;
  std::optional<Analysis> earlier;  // what the journal holds already, if the run is being resumed
};

// Runs the plan and journals it. Throws Obstacle only before anything has run.
Report run_plan(const RunStart& start, Fd journal, const RunOptions& options);

}  // namespace rigcheck
