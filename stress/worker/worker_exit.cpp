#include "stress/worker/worker_exit.hpp"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "common/text.hpp"
#include "probes/limits.hpp"
#include "probes/process.hpp"
#include "stress/process/signals.hpp"

namespace rigcheck {
namespace {

WorkerExit crashed(const Board& board, int task, const CrashNote& note, std::optional<Event> event = {}) {
  return {plan_replay(board.slot(task), note, board.assignment().stage.tasks[task].parent.has_value()),
          std::move(event)};
}

WorkerExit accident(Ending ending, const Board& board, int task, std::string_view what) {
  return {ending, Shortfall{fmt::format("{} {}", worker_name(board.assignment().stage, task), what)}};
}

WorkerExit exited(const Board& board, int task, int code) {
  // A child may have become another program; its parent checks what came of it.
  if (code == 0 && (board.slot(task).state == TaskState::kDone || board.assignment().stage.tasks[task].parent)) {
    board.slot(task).replay = Replay::kNone;
    return {};
  }
  if (code == kExitGaveUp || code == kExitRestart) {
    return {code == kExitGaveUp ? Ending::kGaveUp : Ending::kRestart};
  }
  return accident(Ending::kGaveUp, board, task, fmt::format("exited early with status {}", code));
}

WorkerExit signalled(const Board& board, int task, int signal) {
  const CrashNote note = board.slot(task).crash;
  if (note.is_fault) {  // it has told the scheduler itself
    return crashed(board, task, note);
  }
  if (signal == SIGKILL && oom_kills(SystemRoot()) > board.assignment().oom_kills) {
    return accident(Ending::kGaveUp, board, task,
                    "was killed by the out-of-memory killer; free some memory or test less");
  }
  if (note.signal == SIGBUS && note.code == BUS_ADRERR) {
    return accident(Ending::kGaveUp, board, task, "got SIGBUS: shared memory is full, or a mapped file was cut short");
  }
  // Too broken for its handler to run, or in a program that has none.
  if (note.signal == 0 && signal != SIGABRT && contains(kFaultSignals, signal)) {
    const CrashNote seen = note_from_outside(board, task, signal);
    return crashed(board, task, seen, worker_crash(board, seen));
  }
  return accident(Ending::kRestart, board, task, fmt::format("was killed by {} from outside", signal_name(signal)));
}

}  // namespace

std::string worker_name(const Stage& stage, int task) {
  const Task& worker = stage.tasks[task];
  return worker.gpu ? fmt::format("the worker of GPU {} ({})", worker.gpu->index, worker.gpu->pci_address)
                    : fmt::format("{} worker {}", name_of(worker.kind), task);
}

CrashNote note_from_outside(const Board& board, int task, int signal) {
  const Slot& slot = board.slot(task);
  return {.signal = signal, .is_fault = true, .replay = slot.replay, .task = task, .test = slot.test, .cpu = slot.cpu};
}

Fault with_finder(Fault fault, const Board& board, int task, std::uint32_t test) {
  const Assignment& assignment = board.assignment();
  const Task& worker = assignment.stage.tasks.at(task);
  fault.time = unix_now();
  fault.stage_time = board.now();
  fault.finder = {.worker = task, .workload = worker.kind, .test = worker.tests[test % worker.tests.size()]};
  const auto cpu = std::ranges::find(assignment.cpus, fault.cpu, &Cpu::id);
  if (!fault.virtual_address() && cpu != assignment.cpus.end()) {
    fault.numa_node = cpu->numa_node;
  }
  return fault;
}

WorkerExit classify_exit(const Board& board, int task, int status) {
  Slot& slot = board.slot(task);
  slot.pid = 0;
  WorkerExit exit{Ending::kRestart};
  if (const Stall stall = slot.killed_for.exchange(Stall::kNone); stall == Stall::kHang) {
    exit = crashed(board, task, note_from_outside(board, task, 0));
  } else if (stall == Stall::kNone) {
    exit = WIFEXITED(status) ? exited(board, task, WEXITSTATUS(status)) : signalled(board, task, WTERMSIG(status));
  }
  slot.crash = {};
  slot.state = TaskState::kPreparing;
  for (int child = 1; child <= board.assignment().stage.tasks[task].children; ++child) {
    Slot& orphan = board.slot(task + child);  // they die with it
    orphan.pid = 0;
    orphan.crash = {};
    orphan.killed_for = Stall::kNone;
  }
  return exit;
}

}  // namespace rigcheck
