// The memory patterns that a profile can name. GPU kernels include this, so it includes nothing else of rigcheck's.
#pragma once

#include <cstdint>

namespace rigcheck {

enum class Pattern : std::uint8_t {
  kRandom,
  kAddress,
  kWalkingOnes,
  kWalkingZeros,
  kCheckerboard,
  kToggle,
  kMovingInversions,
};

}  // namespace rigcheck
