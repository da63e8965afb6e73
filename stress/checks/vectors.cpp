#include "stress/checks/vectors.hpp"

#include <hwy/targets.h>

namespace rigcheck {

void cap_vectors(Isa isa) {
  // A better target has a lower bit.
  constexpr std::array<std::int64_t, 4> kBetterThan{HWY_SSE4 - 1, HWY_AVX2 - 1, 0, 0};
  hwy::DisableTargets(kBetterThan.at(static_cast<std::size_t>(isa)));
}

}  // namespace rigcheck
