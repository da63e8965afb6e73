#pragma once

#include <optional>
#include <string>

#include "stress/worker/board.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

// A worker that exits with one of these has already said why.
constexpr int kExitGaveUp = 70;
constexpr int kExitRestart = 75;

struct Obituary {
  Ending ending = Ending::kFinished;
  std::optional<Event> event;
};

// Reads a death as evidence or as an accident, and readies the slot for a successor. `status` is from waitpid.
Obituary mourn(const Board& board, int task, pid_t pid, int status);

// Adds what the slot knows about where a fault happened.
Fault placed(Fault fault, const Board& board, int task);

std::string worker_name(const Stage& stage, int task);

}  // namespace rigcheck
