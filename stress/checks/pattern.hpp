#pragma once

// The data that memory tests write, on the host and on GPUs. Every pattern has the one form
//
//     word(address) = tile[address / 8 % 64] ^ (base + address / 512 * stride)
//
// so a single loop serves them all, and any word can be worked out again from its address and the pass.

#include <cstdint>

#include "common/random.hpp"
#include "configs/pattern_kind.hpp"

namespace rigcheck {

constexpr unsigned kTileWords = 64;
constexpr std::uint64_t kTileBytes = kTileWords * sizeof(std::uint64_t);

// One pattern as written in one pass. An odd pass changes every word of the one before, which exposes a lost write.
struct Fill {
  Pattern pattern = Pattern::kRandom;
  std::uint64_t key = 0;
  std::uint64_t pass = 0;

  RIGCHECK_PORTABLE constexpr std::uint64_t tile(unsigned index) const {
    constexpr std::uint64_t kOne = 1;
    const std::uint64_t inverted = 0 - (pass & 1U);
    const std::uint64_t pair = pass / 2;
    switch (pattern) {
      case Pattern::kRandom:
        return mix(key + (pass * kTileWords) + index);
      case Pattern::kAddress:
        return (index * sizeof key) ^ inverted;
      case Pattern::kWalkingOnes:
        return kOne << ((index + pass) % 64);
      case Pattern::kWalkingZeros:
        return ~(kOne << ((index + pass) % 64));
      case Pattern::kCheckerboard:  // squares of 1, 2, 4, 8, 16 or 32 bits
        return (UINT64_MAX / ((kOne << (1U << (pair % 6))) + 1)) ^ (0 - (index & kOne)) ^ inverted;
      case Pattern::kToggle:  // every data line inverts each 4, 8, 16, 32, 64 or 128 bytes
        return (pair % 6 == 0 ? UINT32_MAX : 0 - ((index >> ((pair % 6) - 1)) & kOne)) ^ inverted;
      case Pattern::kMovingInversions:  // one word everywhere, then its inverse, then itself again
        return (pass / 6 % 2 == 0 ? 0 : mix(key + (pass / 6))) ^ inverted;
    }
    return 0;
  }

  RIGCHECK_PORTABLE constexpr std::uint64_t base() const { return pattern == Pattern::kRandom ? mix(key, ~pass) : 0; }

  // Odd for random data, so that no two words with the same tile entry are equal.
  RIGCHECK_PORTABLE constexpr std::uint64_t stride() const {
    if (pattern == Pattern::kRandom) {
      return mix(~key, pass) | 1U;
    }
    return pattern == Pattern::kAddress ? kTileBytes : 0;
  }

  RIGCHECK_PORTABLE constexpr std::uint64_t word(std::uint64_t address) const {
    return tile(address / 8 % kTileWords) ^ (base() + (address / kTileBytes * stride()));
  }

  // Moving inversions are the March C- test: write, twice up, twice down, and a last pass that reads.
  constexpr unsigned passes_in_a_row() const { return pattern == Pattern::kMovingInversions ? 6 : 2; }
  constexpr bool descending() const {
    return pattern == Pattern::kMovingInversions && (pass % 6 == 3 || pass % 6 == 4);
  }
};

}  // namespace rigcheck
