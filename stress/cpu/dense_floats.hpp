#pragma once

#include <bit>
#include <type_traits>

#include "common/random.hpp"

namespace rigcheck {

// Numbers that use every bit of the mantissa, so that each operation rounds. One seed's are all of about one size,
// which keeps every term of a sum significant. Between seeds the size ranges as far as a sum of products can go
// without overflow or subnormals.
template <class Number>
class DenseFloats {
 public:
  explicit DenseFloats(std::uint64_t seed)
      : seed_(mix(seed)), exponent_(kBias - kWidestExponent + (mix(seed, 1) % (2 * kWidestExponent))) {}

  Number operator()(std::uint64_t index) const {
    const std::uint64_t any = mix(seed_ + index);
    const Bits sign_and_fraction = static_cast<Bits>(any) & ~(((2 * kBias) + 1) << kFractionBits);
    return std::bit_cast<Number>(sign_and_fraction |
                                 ((exponent_ + static_cast<Bits>((any >> 56U) % 4)) << kFractionBits));
  }

 private:
  static constexpr bool kDouble = std::is_same_v<Number, double>;
  using Bits = std::conditional_t<kDouble, std::uint64_t, std::uint32_t>;
  static constexpr Bits kFractionBits = kDouble ? 52 : 23;
  static constexpr Bits kBias = kDouble ? 1023 : 127;
  static constexpr Bits kWidestExponent = kDouble ? 450 : 40;

  std::uint64_t seed_;
  Bits exponent_;
};

}  // namespace rigcheck
