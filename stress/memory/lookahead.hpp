#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "common/clock.hpp"
#include "common/units.hpp"

namespace rigcheck {

// Chooses how far ahead to prefetch. What helps one processor hinders another's own prefetcher, so every few thousand
// trips the distances take turns, and the one with the best median time is kept.
class Lookahead {
 public:
  [[nodiscard]] Bytes distance() const { return kDistances[trip_ < kTrials ? trip_ % kDistances.size() : best_]; }

  void took(Seconds time) {
    if (trip_ < kTrials) {
      times_[trip_ % kDistances.size()][trip_ / kDistances.size()] = time;
    }
    trip_ = (trip_ + 1) % kTripsPerRound;
    if (trip_ == kTrials) {
      std::ranges::for_each(times_, std::ranges::sort);
      best_ =
          std::ranges::min_element(times_, {}, [](const auto& times) { return times[kSamples / 2]; }) - times_.begin();
    }
  }

 private:
  static constexpr std::array<Bytes, 3> kDistances{0, 512, 2048};
  static constexpr std::size_t kSamples = 63;
  static constexpr std::size_t kTrials = kSamples * kDistances.size();
  static constexpr std::size_t kTripsPerRound = 8192;

  std::array<std::array<Seconds, kSamples>, kDistances.size()> times_{};
  std::size_t trip_ = 0;
  std::size_t best_ = 0;
};

}  // namespace rigcheck
