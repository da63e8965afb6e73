#pragma once

#include <span>
#include <string>

#include "common/events.hpp"

namespace rigcheck {

enum class Blame : std::uint8_t {
  kMemory,       // the data was right when written, so where it lies is evidence
  kComputation,  // where the result lies says nothing
};

// The fault for two buffers of one size that should be equal, with the first 64-bit word that differs.
Fault difference(Step step, std::span<const std::byte> expected, std::span<const std::byte> actual, Blame blame);

// The same for data that has been rebuilt in place, and a copy of how it was found.
Fault damage_to(Step step, std::span<const std::byte> rebuilt, std::span<const std::byte> found, Blame blame);

// Reads a word from RAM itself. If that is right after a wrong read, the bus was at fault and not the cell.
std::uint64_t read_past_caches(const std::uint64_t& word);

}  // namespace rigcheck
