#include "stress/worker/worker_context.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "common/errors.hpp"
#include "common/socket.hpp"
#include "probes/process.hpp"
#include "stress/process/channel.hpp"
#include "stress/process/spawn.hpp"
#include "stress/worker/crash_handler.hpp"
#include "stress/worker/load_gate.hpp"
#include "stress/worker/mourning.hpp"

namespace rigcheck {
namespace {

Seconds seconds_of(timeval time) { return std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec); }

class ForkedChild final : public Child {
 public:
  ForkedChild(const WorkerContext& parent, int task, pid_t pid, Fd socket, double cpu_seconds_before)
      : parent_(parent), task_(task), pid_(pid), socket_(std::move(socket)), cpu_seconds_before_(cpu_seconds_before) {
    parent_.board().slot(task_).pid = pid;
  }

  ~ForkedChild() override {
    if (pid_ != 0) {
      kill(pid_, SIGKILL);
      collect();
    }
  }

  [[nodiscard]] int socket() const override { return socket_.get(); }

  Ending reap() override {
    const pid_t pid = pid_;
    const Obituary obituary = mourn(parent_.board(), task_, pid, collect());
    if (obituary.event) {
      parent_.send(*obituary.event);
    }
    return obituary.ending;
  }

 private:
  // The slot is cleared while the process is a zombie, so the scheduler never holds an id that could be reused.
  int collect() {
    siginfo_t info{};
    TEMP_FAILURE_RETRY(waitid(P_PID, pid_, &info, WEXITED | WNOWAIT));
    parent_.board().slot(task_).pid = 0;
    int status = 0;
    rusage usage{};
    TEMP_FAILURE_RETRY(wait4(pid_, &status, 0, &usage));
    // It could not count what it spent as another program, or in ending.
    parent_.board().slot(task_).cpu_seconds =
        cpu_seconds_before_ + (seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime)).count();
    pid_ = 0;
    return status;
  }

  const WorkerContext& parent_;
  int task_;
  pid_t pid_;
  Fd socket_;
  double cpu_seconds_before_;
};

}  // namespace

WorkerContext::WorkerContext(const Board& board, int task, Hwloc hwloc, Tap tap)
    : board_(board), task_(task), slot_(board.slot(task)), hwloc_(std::move(hwloc)), tap_(std::move(tap)) {}

Folder WorkerContext::scratch() const {
  return {Fd(dup(board_.assignment().scratch)), board_.assignment().scratch_name};
}

int WorkerContext::cpu() const { return sched_getcpu(); }

int WorkerContext::feed() const {
  return task().kind == Kind::kGpu ? board_.assignment().gpu_feed : board_.assignment().loader_feed;
}

void WorkerContext::send(const Event& event) const { send_event(board_.assignment().channel, event); }

void WorkerContext::beat() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  const Seconds user = seconds_of(usage.ru_utime);
  const Seconds total = user + seconds_of(usage.ru_stime);
  const Seconds stretch = user - std::exchange(user_time_, user);
  if ((slot_.state == TaskState::kWorking || !task().gpu) && stretch.count() > slot_.longest_step) {
    slot_.longest_step = stretch.count();
  }
  add_to(slot_.cpu_seconds, (total - std::exchange(cpu_time_, total)).count());
  add_to(slot_.beats, 1);
}

void WorkerContext::end_step() {
  add_to(slot_.step, 1);
  // A crash in the last check is replayed by a step and another last check.
  if (slot_.replaying && !finishing()) {
    slot_.replaying = false;
  }
  beat();
}

void WorkerContext::report(Fault fault) {
  if (!budget_.spend(monotonic_now())) {
    add_to(slot_.unlisted_errors, 1);
    return;
  }
  if (!fault.cpu && !fault.gpu) {
    fault.cpu = cpu();
  }
  if (fault.virtual_address) {  // pages migrate, so they are looked up now
    if (const auto physical = physical_address(fault.virtual_address->value)) {
      fault.physical_address = Hex{*physical};
    }
    fault.numa_node = hwloc_.node_holding(fault.virtual_address->value);
  }
  send(placed(std::move(fault), board_, task_));
}

void WorkerContext::hand_off(std::string_view step, std::span<std::byte> data) {
  if (tap_) {
    tap_(step, data);
  }
}

void WorkerContext::pin(int cpu) {
  if (cpu != pinned_ && !hwloc_.pin_thread(cpu)) {
    throw Obstacle(fmt::format("cannot run on CPU {}: {}", cpu, error_text(errno)));
  }
  pinned_ = cpu;
  slot_.cpu = cpu;
}

// Successive calls go through all the CPUs of other cores, and so through every L3 domain and NUMA node.
std::optional<int> WorkerContext::cpu_apart_from(int cpu) {
  const std::vector<Cpu>& cpus = board_.assignment().cpus;
  const auto here = std::ranges::find(cpus, cpu, &Cpu::id);
  for (std::size_t tries = 0; tries < cpus.size() && here != cpus.end(); ++tries) {
    const Cpu& other = cpus[(here - cpus.begin() + ++visits_) % cpus.size()];
    if (other.core != here->core) {
      return other.id;
    }
  }
  return {};
}

bool WorkerContext::visit_another_core() {
  const auto other = cpu_apart_from(cpu());
  if (other) {
    pin(*other);
  }
  return other.has_value();
}

void WorkerContext::follow_route() {
  if (!slot_.replaying) {
    pin(stage().cpu_at(task(), now()));
  } else if (pinned_ < 0) {
    pin(cpu_apart_from(slot_.previous_crash.cpu).value_or(stage().cpu_at(task(), now())));
  }
}

std::vector<std::size_t> WorkerContext::wait_for(std::span<const int> files, Seconds timeout) {
  beat();
  return readable(files, std::min<Seconds>(timeout, 250ms));
}

std::unique_ptr<Child> WorkerContext::spawn(int child, const ChildStep& step) {
  auto [ours, theirs] = socket_pair();
  const int task = task_ + 1 + child;
  const pid_t parent = getpid();
  const double cpu_seconds = board_.slot(task).cpu_seconds;
  board_.slot(task).test = slot_.test.load();
  board_.slot(task).cpu = pinned_;
  const pid_t pid = checked(fork(), "start a process (see `ulimit -u` and the cgroup's pids.max)");
  if (pid == 0) {
    const int socket = theirs.get();
    WorkerContext context(board_, task, hwloc_, tap_);
    context.run_as_process(parent, [&] {
      const LoadGate gate(board_, context.slot_);
      context.slot_.state = TaskState::kWorking;
      while (step(context, socket)) {
        context.end_step();
        context.follow_route();
      }
    });
  }
  return std::make_unique<ForkedChild>(*this, task, pid, std::move(ours), cpu_seconds);
}

void WorkerContext::exit_done() {
  beat();
  slot_.state = TaskState::kDone;
  _exit(0);
}

void WorkerContext::run_as_process(pid_t parent, const std::function<void()>& body) {
  die_with(parent, "rigcheck-" + name_of(task().kind));
  record_crashes_in(slot_.crash);
  int status = kExitGaveUp;
  std::string problem;
  try {
    follow_route();
    if (!task().memory_nodes.empty() && !hwloc_.bind_memory(task().memory_nodes)) {
      send(NotTested{"each NUMA node's memory by itself", "binding memory is not permitted here"});
    }
    body();
    exit_done();
  } catch (const FatalFault& fatal) {
    report(fatal.fault);
    status = kExitRestart;
  } catch (const std::bad_alloc&) {
    problem = "out of memory";
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (!problem.empty()) {
    send(Shortfall{fmt::format("{}: {}", task().gpu ? worker_name(stage(), task_) : name_of(task().kind), problem)});
  }
  _exit(status);  // a forked child must not unwind into its parent's frames
}

}  // namespace rigcheck
