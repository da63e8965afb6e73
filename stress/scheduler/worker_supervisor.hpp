#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "stress/process/watchdog.hpp"
#include "stress/worker/board.hpp"

namespace rigcheck {

// The processes of one stage. It starts them, watches them, and restarts those that die.
class WorkerSupervisor {
 public:
  using Report = std::function<void(const Event&)>;

  WorkerSupervisor(const Board& board, Report report);
  WorkerSupervisor(const WorkerSupervisor&) = delete;
  WorkerSupervisor& operator=(const WorkerSupervisor&) = delete;
  ~WorkerSupervisor() { kill_all(); }

  // `now` leaves out the time for which the whole job was paused.
  void supervise(Seconds now);

  // Kills whatever is left, without comment.
  void kill_all();

  [[nodiscard]] bool all_prepared() const;
  [[nodiscard]] bool all_gone() const;
  [[nodiscard]] bool still_starting() const { return backlog_; }
  [[nodiscard]] bool gave_up(int task) const { return workers_[task].gave_up; }
  [[nodiscard]] bool anyone_gave_up() const { return std::ranges::any_of(workers_, &Worker::gave_up); }

 private:
  struct Worker {
    Watchdog watchdog;
    pid_t pid = 0;                  // only of the scheduler's own children
    std::optional<Seconds> starts;  // when it is due to
    Seconds started{};
    std::optional<Seconds> killed;
    int restarts = 0;
    int late_replays = 0;
    bool gave_up = false;
  };

  void reap(Seconds now);
  void start(int task, Seconds now);
  void watch(int task, Seconds now);
  void kill_stalled(int task, Stall stall);

  const Board& board_;
  const Stage& stage_;
  Report report_;
  std::vector<Worker> workers_;
  bool backlog_ = false;
};

}  // namespace rigcheck
