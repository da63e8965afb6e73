#include "stress/scheduler/worker_supervisor.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>
#include <utility>

#include "common/errors.hpp"
#include "stress/process/spawn.hpp"
#include "stress/worker/worker_exit.hpp"

namespace rigcheck {
namespace {

constexpr int kStartsAtOnce = 8;  // so that the loop keeps turning while hundreds start
constexpr int kMostGpuRestarts = 2;
constexpr Seconds kRestartSpacing = 250ms;
constexpr Seconds kUnkillableAfter = 30s;

}  // namespace

WorkerSupervisor::WorkerSupervisor(const Board& board, Report report)
    : board_(board), stage_(board.assignment().stage), report_(std::move(report)) {
  for (const Task& task : stage_.tasks) {
    workers_.push_back({.watchdog = Watchdog({.may_compile = task.gpu.has_value()}),
                        .starts = task.parent ? std::nullopt : std::optional(Seconds{})});
  }
}

void WorkerSupervisor::supervise(Seconds now) {
  reap(now);
  int started = 0;
  for (int task = 0; task < std::ssize(workers_); ++task) {
    if (workers_[task].starts && workers_[task].starts <= now && started++ < kStartsAtOnce) {
      start(task, now);
    }
    watch(task, now);
  }
  backlog_ = started > kStartsAtOnce;
}

void WorkerSupervisor::start(int task, Seconds now) {
  Worker& worker = workers_[task];
  const Assignment& assignment = board_.assignment();
  worker.starts.reset();
  worker.started = now;
  try {
    worker.pid = spawn_self({"--internal", "worker", std::to_string(board_.file()), std::to_string(task)},
                            std::array{board_.file(), assignment.scratch, assignment.channel, assignment.code_digests,
                                       assignment.host_feed, assignment.gpu_feed});
    board_.slot(task).pid = worker.pid;
  } catch (const Obstacle& obstacle) {
    worker.gave_up = true;
    report_(Shortfall{obstacle.what()});
  }
}

void WorkerSupervisor::reap(Seconds now) {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto worker = std::ranges::find(workers_, pid, &Worker::pid);
    if (worker == workers_.end()) {  // a monitor, or the orphan of a worker that died
      continue;
    }
    const auto task = static_cast<int>(worker - workers_.begin());
    const WorkerExit exit = classify_exit(board_, task, status);
    if (exit.event) {
      report_(*exit.event);
    }
    worker->pid = 0;
    worker->killed.reset();
    // Once the time is up, only a crash is worth a restart: its replay tells a bug from a fault.
    const bool wanted = board_.phase() != Phase::kFinishing || (board_.has_replay(task) && worker->late_replays++ == 0);
    const bool hopeless = stage_.tasks[task].gpu && worker->restarts >= kMostGpuRestarts;
    if (exit.ending == Ending::kRestart && wanted && !hopeless) {
      ++worker->restarts;
      worker->starts = std::max(now, worker->started + kRestartSpacing);
    } else if (exit.ending != Ending::kFinished) {
      worker->gave_up = true;
    }
  }
}

void WorkerSupervisor::watch(int task, Seconds now) {
  Worker& worker = workers_[task];
  Slot& slot = board_.slot(task);
  if (worker.killed && worker.pid != 0 && now - *worker.killed > kUnkillableAfter) {
    report_(Shortfall{worker_name(stage_, task) + " is stuck inside the kernel and cannot be killed"});
    worker = {.watchdog = worker.watchdog, .gave_up = true};
    slot.pid = 0;
  }
  if (const Stall stall = worker.watchdog.check(slot, now); stall != Stall::kNone && slot.killed_for == Stall::kNone) {
    worker.killed = now;
    kill_stalled(task, stall);
  }
}

void WorkerSupervisor::kill_stalled(int task, Stall stall) {
  const pid_t pid = board_.slot(task).pid;
  if (pid == 0) {  // its parent has just reaped it
    return;
  }
  board_.slot(task).killed_for = stall;
  if (stall == Stall::kHang) {
    Fault fault = worker_crash(board_, note_from_outside(board_, task, 0));
    if (const auto& gpu = stage_.tasks[task].gpu) {  // the driver spins while it waits for a card
      fault.place = GpuPlace{*gpu};
      fault.cpu = fault.numa_node = std::nullopt;
      fault.crash.reset();
    }
    report_(fault);
  } else {
    report_(Shortfall{fmt::format(
        "{} was {}", worker_name(stage_, task),
        stall == Stall::kStopped ? "stopped by a signal or a debugger" : "stuck waiting for I/O or a CPU")});
  }
  kill(pid, SIGKILL);
}

void WorkerSupervisor::kill_all() {
  for (Worker& worker : workers_) {
    worker.starts.reset();
    if (worker.pid != 0) {
      kill(worker.pid, SIGKILL);
    }
  }
  // Children die with their parent, but among hundreds of them it may wait seconds for the CPU time to end.
  for (int task = 0; task < std::ssize(workers_); ++task) {
    const std::optional<int> parent = stage_.tasks[task].parent;
    if (const pid_t pid = board_.slot(task).pid; parent && workers_[*parent].pid != 0 && pid != 0) {
      kill(pid, SIGKILL);
    }
  }
  // The kernel may need longer to take back hundreds of gigabytes, but nothing has to wait for that.
  const Seconds deadline = monotonic_now() + 500ms;
  for (Worker& worker : workers_) {
    while (worker.pid != 0 && waitpid(worker.pid, nullptr, WNOHANG) == 0 && monotonic_now() < deadline) {
      std::this_thread::sleep_for(2ms);
    }
    worker.pid = 0;
  }
}

bool WorkerSupervisor::all_prepared() const {
  for (int task = 0; task < std::ssize(workers_); ++task) {
    if (workers_[task].starts || (workers_[task].pid != 0 && board_.slot(task).state == TaskState::kPreparing)) {
      return false;
    }
  }
  return true;
}

bool WorkerSupervisor::all_gone() const {
  return std::ranges::none_of(workers_, [](const Worker& worker) { return worker.pid != 0 || worker.starts; });
}

}  // namespace rigcheck
