#include "stress/scheduler/crew.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>
#include <utility>

#include "common/errors.hpp"
#include "stress/process/spawn.hpp"
#include "stress/worker/mourning.hpp"

namespace rigcheck {
namespace {

constexpr int kStartsAtOnce = 8;  // so that the loop keeps turning while hundreds start
constexpr int kMostGpuRestarts = 2;
constexpr Seconds kRestartSpacing = 250ms;
constexpr Seconds kUnkillableAfter = 30s;

}  // namespace

Crew::Crew(const Board& board, Report report)
    : board_(board), stage_(board.assignment().stage), report_(std::move(report)), members_(stage_.tasks.size()) {
  for (std::size_t task = 0; task < members_.size(); ++task) {
    if (!stage_.tasks[task].parent) {
      members_[task].starts = Seconds{};
    }
  }
}

void Crew::tend(Seconds now) {
  reap(now);
  int started = 0;
  for (int task = 0; task < std::ssize(members_); ++task) {
    if (members_[task].starts && members_[task].starts <= now && started++ < kStartsAtOnce) {
      start(task, now);
    }
    watch(task, now);
  }
  backlog_ = started > kStartsAtOnce;
}

void Crew::start(int task, Seconds now) {
  Member& member = members_[task];
  const Assignment& assignment = board_.assignment();
  member.starts.reset();
  member.started = now;
  try {
    member.pid = spawn_self(
        {"--internal", "worker", std::to_string(board_.file()), std::to_string(task)},
        std::array{board_.file(), assignment.scratch, assignment.channel, assignment.loader_feed, assignment.gpu_feed});
    board_.slot(task).pid = member.pid;
  } catch (const Obstacle& obstacle) {
    member.gave_up = true;
    report_(Shortfall{obstacle.what()});
  }
}

void Crew::reap(Seconds now) {
  int status = 0;
  for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
    const auto member = std::ranges::find(members_, pid, &Member::pid);
    if (member == members_.end()) {  // the orphan of a worker that died
      continue;
    }
    const auto task = static_cast<int>(member - members_.begin());
    const Obituary obituary = mourn(board_, task, pid, status);
    if (obituary.event) {
      report_(*obituary.event);
    }
    member->pid = 0;
    member->killed.reset();
    // Once the time is up, only a crash is worth a restart: its replay tells a bug from a fault.
    const bool wanted = board_.phase() != Phase::kFinishing ||
                        (board_.slot(task).replaying && !std::exchange(member->replayed_late, true));
    const bool hopeless = stage_.tasks[task].gpu && member->restarts >= kMostGpuRestarts;
    if (obituary.ending == Ending::kRestart && wanted && !hopeless) {
      ++member->restarts;
      member->starts = std::max(now, member->started + kRestartSpacing);
    } else if (obituary.ending != Ending::kFinished) {
      member->gave_up = true;
    }
  }
}

void Crew::watch(int task, Seconds now) {
  Member& member = members_[task];
  Slot& slot = board_.slot(task);
  if (member.killed && member.pid != 0 && now - *member.killed > kUnkillableAfter) {
    report_(Shortfall{worker_name(stage_, task) + " is stuck inside the kernel and cannot be killed"});
    member = {.gave_up = true};
    slot.pid = 0;
  }
  const Vitals vitals{.pid = slot.pid,
                      .beats = slot.beats,
                      .longest_step = Seconds(slot.longest_step),
                      .preparing = slot.state != TaskState::kWorking,  // or releasing, which is as slow
                      .may_compile = stage_.tasks[task].gpu.has_value()};
  if (const auto stall = member.watchdog.check(vitals, now, process_state); stall && !slot.condemned.exchange(true)) {
    member.killed = now;
    condemn(task, vitals.pid, *stall);
  }
}

void Crew::condemn(int task, pid_t pid, Stall stall) {
  if (stall == Stall::kHang) {
    Fault fault{.kind = FaultKind::kHang,
                .detail = "it burned CPU time for seconds without finishing a step",
                .gpu = stage_.tasks[task].gpu};
    if (!fault.gpu) {
      fault.cpu = board_.slot(task).cpu;
    }
    report_(placed(fault, board_, task));
  } else {
    report_(Shortfall{fmt::format(
        "{} was {}", worker_name(stage_, task),
        stall == Stall::kStopped ? "stopped by a signal or a debugger" : "stuck waiting for I/O or a CPU")});
  }
  kill(pid, SIGKILL);
}

void Crew::dismiss() {
  for (Member& member : members_) {
    member.starts.reset();
    if (member.pid != 0) {
      kill(member.pid, SIGKILL);
    }
  }
  // Children die with their parent, but among hundreds of them it may wait seconds for the CPU time to end.
  for (int task = 0; task < std::ssize(members_); ++task) {
    const std::optional<int> parent = stage_.tasks[task].parent;
    if (const pid_t pid = board_.slot(task).pid; parent && members_[*parent].pid != 0 && pid != 0) {
      kill(pid, SIGKILL);
    }
  }
  // The kernel may need longer to take back hundreds of gigabytes, but nothing has to wait for that.
  const Seconds deadline = monotonic_now() + 500ms;
  for (Member& member : members_) {
    while (member.pid != 0 && waitpid(member.pid, nullptr, WNOHANG) == 0 && monotonic_now() < deadline) {
      std::this_thread::sleep_for(2ms);
    }
    member.pid = 0;
  }
}

bool Crew::all_prepared() const {
  for (int task = 0; task < std::ssize(members_); ++task) {
    if (members_[task].starts || (members_[task].pid != 0 && board_.slot(task).state == TaskState::kPreparing)) {
      return false;
    }
  }
  return true;
}

bool Crew::all_gone() const {
  return std::ranges::none_of(members_, [](const Member& member) { return member.pid != 0 || member.starts; });
}

}  // namespace rigcheck
