#pragma once

#include <functional>
#include <vector>

#include "reports/journal/records.hpp"
#include "stress/worker/board.hpp"

namespace rigcheck {

// Reads from the board what a stage's workers have verified, and whether that earns a pass.
class Coverage {
 public:
  explicit Coverage(const Board& board);

  // CPU time of all workers so far.
  [[nodiscard]] Seconds cpu_time() const;

  void start();
  void update();
  [[nodiscard]] Progress progress() const;

  // After the last checks. `ran` tells which workers to judge; the others have said why they stopped.
  [[nodiscard]] std::vector<Shortfall> shortfalls(const std::function<bool(int task)>& ran) const;

 private:
  struct Pace {
    std::vector<Work> work;  // by test, as of the last update
    Seconds last_verified{};
    Seconds longest_gap{};
  };

  [[nodiscard]] std::optional<Shortfall> judge(int task) const;

  const Board& board_;
  const Stage& stage_;
  std::vector<Pace> paces_;
  Seconds seconds_{};
  Seconds cpu_time_at_start_{};
  Seconds cpu_time_{};
};

}  // namespace rigcheck
