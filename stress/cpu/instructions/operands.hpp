#pragma once

// The values that programs work on. There is a pool of each type, and each round of a program moves one row on.

#include <cstdint>
#include <span>

#include "common/units.hpp"

namespace rigcheck::instructions {

// clang-format off
enum class Pool : std::uint8_t {
  kInt8, kInt16, kInt32, kInt64, kFloat16, kFloat32, kFloat64, kFloat80,
  kIndex32, kIndex64,                                  // up to kLargestIndex
  kDivision8, kDivision16, kDivision32, kDivision64,   // a Division in each row
  kSignedDivision8, kSignedDivision16, kSignedDivision32, kSignedDivision64,
};
// clang-format on
constexpr std::size_t kPools = static_cast<std::size_t>(Pool::kSignedDivision64) + 1;

constexpr Bytes kRowBytes = 64;
constexpr std::uint64_t kLargestIndex = 28;

// Operands that never make `div` fault.
struct Division {
  std::uint64_t divisor;
  std::uint64_t rax;
  std::uint64_t rdx;
};

Pool integer_pool(Bytes lane);
Pool float_pool(Bytes lane);
Pool division_pool(Bytes operand, bool is_signed);

// Ordinary numbers have dense mantissas and small exponents, and keep a unit at full speed.
enum class Classes : std::uint8_t { kOrdinary, kAll };

void fill_pool(Pool pool, std::span<std::byte> rows, std::uint64_t seed, Classes classes);

}  // namespace rigcheck::instructions
