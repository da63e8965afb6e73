#pragma once

#include <ctime>

#include "stress/worker/board.hpp"

namespace rigcheck {

// Holds the calling thread still whenever the stage's shape is idle. A timer signal stops it in mid-step, so the
// edges are sharp however long a step is. A process has one at a time.
class LoadGate {
 public:
  LoadGate(const Board& board, Slot& slot);
  LoadGate(const LoadGate&) = delete;
  LoadGate& operator=(const LoadGate&) = delete;
  ~LoadGate();

 private:
  static void on_timer(int signal);
  void pass();
  void count_edge(Seconds lateness);

  const Board& board_;
  Slot& slot_;
  timer_t timer_{};
  std::optional<Seconds> closes_;
};

}  // namespace rigcheck
