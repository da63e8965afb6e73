#pragma once

#include <string>
#include <utility>

#include "reports/analysis/analysis.hpp"

namespace rigcheck {

// To standard output. Throws Obstacle.
void print(std::string_view text);

// The same for prose, which on a terminal is fitted to its width, with its verdict in colour.
void print_text(std::string_view text);

// A message on standard error.
void complain(std::string_view message);

// On standard error: redrawn in place on a terminal, and a plain line now and then elsewhere.
class LiveView {
 public:
  void show(const Analysis& analysis, const Progress& progress);
  void clear();

 private:
  [[nodiscard]] std::string erasure() const;

  std::tuple<int, bool, bool> last_part_{-1, false, false};
  Seconds last_shown_{};
  std::size_t drawn_ = 0;  // lines
};

}  // namespace rigcheck
