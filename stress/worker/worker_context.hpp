#pragma once

#include <functional>

#include "probes/topology.hpp"
#include "stress/worker/board.hpp"
#include "stress/worker/error_budget.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

// The Context of a worker process: it ties a test to the board, the CPUs and the scheduler's channel.
class WorkerContext final : public Context {
 public:
  using Tap = std::function<void(std::string_view step, std::span<std::byte> data)>;

  WorkerContext(const Board& board, int task, Hwloc hwloc, Tap tap = {});

  [[nodiscard]] const Stage& stage() const override { return board_.assignment().stage; }
  [[nodiscard]] const Task& task() const override { return stage().tasks[task_]; }
  [[nodiscard]] int task_index() const override { return task_; }
  [[nodiscard]] Folder scratch() const override;
  [[nodiscard]] Seconds now() const override { return board_.now(); }
  [[nodiscard]] std::uint64_t step_number() const override { return slot_.step; }
  [[nodiscard]] bool replaying() const override { return slot_.replaying; }
  [[nodiscard]] bool finishing() const override { return board_.phase() == Phase::kFinishing; }
  [[nodiscard]] int cpu() const override;
  void beat() override;
  void report(Fault fault) override;
  void note(const Note& note) override { send(note); }
  void skip(const NotTested& item) override { send(item); }
  void hand_off(std::string_view step, std::span<std::byte> data) override;
  bool visit_another_core() override;
  void follow_route() override;
  std::unique_ptr<Child> spawn(int child, const ChildStep& step) override;
  std::vector<std::size_t> wait_for(std::span<const int> files, Seconds timeout) override;
  [[nodiscard]] std::span<std::byte> commons() const override { return board_.commons(); }
  [[nodiscard]] int feed() const override;

  [[nodiscard]] const Board& board() const { return board_; }
  [[nodiscard]] Slot& slot() const { return slot_; }
  void send(const Event& event) const;

  // Makes this process the task's, runs `body` and exits. Whatever it throws is reported, and sets the exit status.
  [[noreturn]] void run_as_process(pid_t parent, const std::function<void()>& body);
  [[noreturn]] void exit_done();
  void end_step();

 private:
  void pin(int cpu);
  std::optional<int> cpu_apart_from(int cpu);

  const Board& board_;
  int task_;
  Slot& slot_;
  Hwloc hwloc_;
  Tap tap_;
  ErrorBudget budget_{1000, 100ms};
  int pinned_ = -1;
  std::size_t visits_ = 0;
  Seconds user_time_{};
  Seconds cpu_time_{};
};

}  // namespace rigcheck
