#pragma once

#include <cstdint>

#include "common/portable.hpp"

namespace rigcheck {

// A bijective scrambler, with SplitMix64's constants. All test data comes from it, so it replays from the seed.
RIGCHECK_PORTABLE constexpr std::uint64_t mix(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15ULL;
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9ULL;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebULL;
  return value ^ (value >> 31U);
}

RIGCHECK_PORTABLE constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t index) {
  return mix(mix(seed) + index);
}

// A uniform random bit generator, for the standard distributions too.
class Random {
 public:
  using result_type = std::uint64_t;

  explicit Random(std::uint64_t seed) : next_(mix(seed)) {}
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() { return mix(next_++); }

  std::uint64_t below(std::uint64_t bound) { return (*this)() % bound; }
  double between(double low, double high) {
    return low + ((high - low) * static_cast<double>((*this)() >> 11U) * 0x1p-53);
  }

 private:
  std::uint64_t next_;
};

}  // namespace rigcheck
