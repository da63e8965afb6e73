#pragma once

#include <set>

#include "common/text.hpp"
#include "stress/worker/worker_context.hpp"

namespace rigcheck {

// For `rigcheck selftest`: flips one bit in each test of a worker, once the load has begun. The tests are not told.
inline WorkerContext::Tap fault_planter(const Board& board, int task) {
  return [&board, task, done = std::set<std::uint32_t>()](std::string_view step, std::span<std::byte> data) mutable {
    constexpr auto kSteps = name_list("check", "last check", "result", "counters", "answer", "staging", "card");
    if (board.phase() != Phase::kPreparing && contains(kSteps, step) && data.size() >= 8 &&
        done.insert(board.slot(task).test).second) {
      data[7] ^= std::byte{0x40};
    }
  };
}

}  // namespace rigcheck
