#include "stress/worker/mourning.hpp"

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

constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP};

std::string place_of(const CrashNote& note) {
  return note.signal == 0 ? "" : instruction_place(note.mapping.data(), note.instruction);
}

Obituary crash(const Board& board, int task, int signal) {
  Slot& slot = board.slot(task);
  CrashNote note = slot.crash;
  Fault fault{.kind = FaultKind::kCrash,
              .signal = signal_name(signal),
              .instruction = place_of(note),
              .replay = slot.replaying};
  if (note.signal == 0) {  // too broken for its handler to run, or in a program that has none
    note.cpu = slot.cpu;
  } else if (note.code > 0 && note.code != SI_KERNEL) {
    fault.fault_address = Hex{note.fault_address};
  } else {
    fault.detail = note.code > 0 ? "general protection fault" : "the process found its own data broken";
  }
  fault.cpu = note.cpu;
  const bool again = fault.replay && place_of(slot.previous_crash) == fault.instruction;
  slot.previous_crash = note;
  slot.replaying = !again;
  return {again ? Ending::kGaveUp : Ending::kRestart, placed(fault, board, task)};
}

Obituary accident(Ending ending, const Board& board, int task, std::string_view what) {
  return {ending, Shortfall{fmt::format("{} {}", worker_name(board.assignment().stage, task), what)}};
}

Obituary exited(const Board& board, int task, int code) {
  // A child may have become another program; its parent checks what came of it.
  if (code == 0 && (board.slot(task).state == TaskState::kDone || board.assignment().stage.tasks[task].parent)) {
    board.slot(task).replaying = false;
    return {};
  }
  if (code == kExitGaveUp || code == kExitRestart) {
    return {code == kExitGaveUp ? Ending::kGaveUp : Ending::kRestart};
  }
  return accident(Ending::kGaveUp, board, task, fmt::format("exited early with status {}", code));
}

Obituary signalled(const Board& board, int task, pid_t pid, int signal) {
  const CrashNote& note = board.slot(task).crash;
  if (signal == SIGKILL && oom_kills(SystemRoot()) > board.assignment().oom_kills) {
    return accident(Ending::kGaveUp, board, task,
                    "was killed by the out-of-memory killer; free some memory or test less");
  }
  if (note.signal == SIGBUS && note.code == BUS_ADRERR) {
    return accident(Ending::kGaveUp, board, task, "got SIGBUS: shared memory is full, or a mapped file was cut short");
  }
  // abort() is the one signal that a process sends itself: glibc does so on finding the heap corrupt.
  const bool faulted = note.signal == 0 ? contains(kFaultSignals, signal) : note.code > 0 || note.sender == pid;
  if (faulted) {
    return crash(board, task, signal);
  }
  return accident(Ending::kRestart, board, task, fmt::format("was killed by {} from outside", signal_name(signal)));
}

}  // namespace

std::string worker_name(const Stage& stage, int task) {
  const Task& worker = stage.tasks[task];
  return worker.gpu ? fmt::format("the worker of GPU {} ({})", worker.gpu->index, worker.gpu->pci_address)
                    : fmt::format("{} worker {}", name_of(worker.kind), task);
}

Fault placed(Fault fault, const Board& board, int task) {
  const Assignment& assignment = board.assignment();
  const Task& worker = assignment.stage.tasks[task];
  fault.time = unix_now();
  fault.stage_time = board.now();
  fault.worker = task;
  fault.workload = worker.kind;
  fault.test = worker.tests[board.slot(task).test % worker.tests.size()];
  const auto cpu = std::ranges::find(assignment.cpus, fault.cpu, &Cpu::id);
  if (!fault.virtual_address && cpu != assignment.cpus.end()) {
    fault.numa_node = cpu->numa_node;
  }
  return fault;
}

Obituary mourn(const Board& board, int task, pid_t pid, int status) {
  Slot& slot = board.slot(task);
  slot.pid = 0;
  Obituary obituary{Ending::kRestart};
  if (!slot.condemned.exchange(false)) {
    obituary =
        WIFEXITED(status) ? exited(board, task, WEXITSTATUS(status)) : signalled(board, task, pid, WTERMSIG(status));
  }
  slot.crash = {};
  slot.state = TaskState::kPreparing;
  for (int child = 1; child <= board.assignment().stage.tasks[task].children; ++child) {
    board.slot(task + child).pid = 0;  // they die with it
  }
  return obituary;
}

}  // namespace rigcheck
