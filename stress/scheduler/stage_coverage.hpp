#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "reports/journal/records.hpp"
#include "stress/worker/board.hpp"

namespace rigcheck {

// Reads from the board what each test of each worker has verified, and how much time each CPU gave them, and judges
// whether that earns a pass.
class StageCoverage {
 public:
  explicit StageCoverage(const Board& board);

  // CPU time of all workers so far.
  [[nodiscard]] Seconds cpu_time() const;
  void start();
  void update();
  [[nodiscard]] Seconds seconds() const { return seconds_; }  // under load, as of the last update
  // Whether a test has yet to get through its data, or a one-core stage to reach a core, and can be expected to.
  [[nodiscard]] bool needs_more_time() const;
  [[nodiscard]] Progress progress(bool last) const;
  // After the last checks. `ran` tells which workers to judge; the others have said why they stopped.
  [[nodiscard]] std::vector<Shortfall> shortfalls(const std::function<bool(int task)>& ran) const;

 private:
  struct TestPace {
    Work work;  // as of the last update
    Seconds last_verified{};
  };
  struct TaskPace {
    std::vector<TestPace> tests;
    Seconds last_verified{};
    Seconds longest_gap{};
  };
  struct CpuLoad {
    Seconds due{};
    Seconds planned{};  // the same without overtime, which can only make up for lost time
    Seconds got{};
    Seconds before_start{};
  };

  [[nodiscard]] bool has_tests(int task) const;
  void update_cpus(Seconds now);
  [[nodiscard]] std::vector<int> unvisited_cpus() const;
  [[nodiscard]] std::optional<Shortfall> judge(int task) const;
  [[nodiscard]] std::optional<Shortfall> judge_cpus() const;

  const Board& board_;
  const Stage& stage_;
  const std::vector<Cpu>& cpus_;
  std::vector<TaskPace> paces_;
  std::vector<CpuLoad> loads_;  // by CPU id
  Seconds seconds_{};
};

}  // namespace rigcheck
