#include "stress/worker/worker_context.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fcntl.h>
#include <csignal>
#include <utility>

#include "common/errors.hpp"
#include "probes/process.hpp"
#include "stress/process/channel.hpp"
#include "stress/process/crash_handler.hpp"
#include "stress/process/socket.hpp"
#include "stress/process/spawn.hpp"
#include "stress/worker/load_gate.hpp"
#include "stress/worker/worker_exit.hpp"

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
    const WorkerExit exit = classify_exit(parent_.board(), task_, collect());
    if (exit.event) {
      parent_.send(*exit.event);
    }
    return exit.ending;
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
    const Seconds counted(parent_.board().slot(task_).cpu_seconds - cpu_seconds_before_);
    parent_.add_cpu_time(seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime) - counted);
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
    : board_(board),
      task_(task),
      slot_(board.slot(task)),
      hwloc_(std::move(hwloc)),
      tap_(std::move(tap)),
      shared_{.commons = board.commons(),
              .scratch = {Fd(fcntl(board.assignment().scratch, F_DUPFD_CLOEXEC, 0)), board.assignment().scratch_name},
              .feed = stage().tasks[task].gpu ? board.assignment().gpu_feed : board.assignment().host_feed},
      code_(std::make_shared<CodeCheck>(board.assignment().code_digests)),
      planned_cpu_(board.assignment().cpus.front().id) {}

WorkerContext::WorkerContext(const WorkerContext& parent, int task)
    : board_(parent.board_),
      task_(task),
      slot_(board_.slot(task)),
      hwloc_(parent.hwloc_),
      tap_(parent.tap_),
      shared_(parent.shared_),
      code_(parent.code_),
      code_damaged_(parent.code_damaged_),
      planned_cpu_(parent.planned_cpu_) {}

int WorkerContext::cpu() const { return sched_getcpu(); }

bool WorkerContext::should_wrap_up() const {
  return board_.phase() == Phase::kFinishing && slot_.replay == Replay::kNone;
}

void WorkerContext::add_cpu_time(Seconds time) const { board_.cpu_counters(planned_cpu_).seconds += time.count(); }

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
  const Seconds spent = total - std::exchange(cpu_time_, total);
  add_to(slot_.cpu_seconds, spent.count());
  add_cpu_time(spent);
  add_to(slot_.beats, 1);
}

void WorkerContext::end_step(bool verified) {
  add_to(slot_.step, 1);
  if (verified && !task().gpu && slot_.replay == Replay::kNone) {
    board_.cpu_counters(planned_cpu_).verified = true;
  }
  // A crash in the last check is replayed by a step and another last check.
  if (board_.phase() != Phase::kFinishing) {
    slot_.replay = Replay::kNone;
  }
  beat();
}

void WorkerContext::report(Fault fault) {
  if (!budgets_.try_emplace(fault.step, 1000, 100ms).first->second.spend(monotonic_now())) {
    add_to(slot_.unlisted_errors, 1);
    return;
  }
  if (!fault.cpu && !fault.gpu()) {
    fault.cpu = cpu();
  }
  const bool has_place = !std::holds_alternative<std::monostate>(fault.place);
  send_fault(std::move(fault));
  if (!has_place && monotonic_now() > next_code_check_) {
    next_code_check_ = monotonic_now() + 1s;
    look_for_damaged_code(CodeCheck::Reason::kTrouble);
  }
}

void WorkerContext::send_fault(Fault fault) const {
  if (const auto address = fault.virtual_address()) {  // pages migrate, so they are looked up now
    if (const auto physical = physical_address(address->value)) {
      fault.place_as<HostPlace>().physical_address = Hex{*physical};
    }
    fault.numa_node = hwloc_.node_holding(address->value);
  }
  send(with_finder(std::move(fault), board_, task_, slot_.test));
}

void WorkerContext::look_for_damaged_code(CodeCheck::Reason reason) {
  if (const auto damage = code_damaged_ ? std::nullopt : code_->find_damage(reason, [this] { beat(); })) {
    code_damaged_ = true;
    send_fault(*damage);
  }
}

void WorkerContext::prove_code_for_replay() {
  if (!board_.has_replay(task_)) {
    return;
  }
  look_for_damaged_code(CodeCheck::Reason::kProof);
  for (int member = task_; member <= task_ + task().children; ++member) {
    if (Slot& slot = board_.slot(member); slot.replay != Replay::kNone) {
      slot.replay = code_damaged_ ? Replay::kFresh : Replay::kProved;
    }
  }
}

void WorkerContext::hand_off(Step step, std::span<std::byte> data) {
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
bool WorkerContext::visit_another_core() {
  const auto other = cpu_on_another_core(board_.assignment().cpus, cpu(), visits_++);
  if (other) {
    pin(*other);
  }
  return other.has_value();
}

void WorkerContext::follow_route() {
  planned_cpu_ = stage().cpu_at(task(), now());
  if (slot_.replay == Replay::kNone) {
    pin(planned_cpu_);
  } else if (pinned_ < 0) {
    pin(cpu_on_another_core(board_.assignment().cpus, slot_.previous_crash.cpu).value_or(planned_cpu_));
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
    WorkerContext context(*this, task);
    context.run_as_process(parent, [&] {
      const LoadGate gate(board_, context.slot_);
      context.slot_.state = TaskState::kWorking;
      while (step(context, socket)) {
        context.end_step(true);
        context.follow_route();
      }
    });
  }
  return std::make_unique<ForkedChild>(*this, task, pid, std::move(ours), cpu_seconds);
}

void WorkerContext::exit_done() {
  look_for_damaged_code(CodeCheck::Reason::kRoutine);
  beat();
  slot_.state = TaskState::kDone;
  _exit(0);
}

void WorkerContext::run_as_process(pid_t parent, const std::function<void()>& body) {
  die_with(parent, "rigcheck-" + name_of(task().kind));
  report_crashes(slot_, task_, board_.assignment().channel,
                 [this] { look_for_damaged_code(CodeCheck::Reason::kTrouble); });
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
  } catch (const RestartWorker&) {
    status = kExitRestart;
  } catch (const std::bad_alloc&) {
    problem = "out of memory";
  } catch (const std::exception& error) {
    problem = error.what();
  }
  if (!problem.empty()) {
    look_for_damaged_code(CodeCheck::Reason::kTrouble);
    send(Shortfall{fmt::format("{}: {}", task().gpu ? worker_name(stage(), task_) : name_of(task().kind), problem)});
  }
  _exit(status);  // a forked child must not unwind into its parent's frames
}

}  // namespace rigcheck
