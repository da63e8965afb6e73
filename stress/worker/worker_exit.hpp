#pragma once

#include <optional>
#include <string>

#include "stress/worker/board.hpp"

namespace rigcheck {

// A worker that exits with one of these has already said why.
constexpr int kExitGaveUp = 70;
constexpr int kExitRestart = 75;

struct WorkerExit {
  Ending ending = Ending::kFinished;
  std::optional<Event> event;  // unless it is on record already
};

// Reads the end of a process as evidence or as an accident, and readies the slot for a successor. `status` is from
// waitpid.
WorkerExit classify_exit(const Board& board, int task, int status);

// What others can tell of a process that left no note of its own. A hang has no signal.
CrashNote note_from_outside(const Board& board, int task, int signal);

// Adds the time, the worker and the NUMA node.
Fault with_finder(Fault fault, const Board& board, int task, std::uint32_t test);

inline Fault worker_crash(const Board& board, const CrashNote& note) {
  return with_finder(crash_fault(note), board, note.task, note.test);
}

std::string worker_name(const Stage& stage, int task);

}  // namespace rigcheck
