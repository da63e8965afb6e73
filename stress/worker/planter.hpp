#pragma once

#include <set>

#include "common/text.hpp"
#include "stress/worker/worker_context.hpp"

namespace rigcheck {

// For `rigcheck selftest`: flips one bit in each test of a worker, once the load has begun. The tests are not told.
inline WorkerContext::Tap fault_planter(const Board& board, int task) {
  return [&board, task, done = std::set<std::uint32_t>()](Step step, std::span<std::byte> data) mutable {
    using enum Step;
    constexpr std::array kSteps{kCheck, kLastCheck, kResult, kCounters, kAnswer, kStaging, kCard};
    if (board.phase() != Phase::kPreparing && contains(kSteps, step) && data.size() >= 8 &&
        done.insert(board.slot(task).test).second) {
      data[7] ^= std::byte{0x40};
    }
  };
}

}  // namespace rigcheck
