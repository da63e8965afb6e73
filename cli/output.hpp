#pragma once

#include <string_view>

#include "reports/analysis/report.hpp"

namespace rigcheck {

// To standard output. Throws Obstacle.
void print(std::string_view text);

// A message on standard error.
void complain(std::string_view message);

// One line on standard error: redrawn in place on a terminal, and printed now and then elsewhere.
class ProgressLine {
 public:
  void show(const Plan& plan, const Progress& progress, std::uint64_t errors);
  void clear();

 private:
  std::pair<int, bool> last_part_{-1, false};
  Seconds last_shown_{};
  bool drawn_ = false;
};

}  // namespace rigcheck
