#pragma once

#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "stress/loader/sample_reader.hpp"

namespace rigcheck {

// Chooses what to load next. A load is verified only by another, so it keeps returning to a bounded set of samples,
// which slides through the whole data set in shuffled order.
class Sampler {
 public:
  // What is remembered of a sample while it is in the set.
  struct Entry {
    std::optional<Observation> reference;
    bool confirmed = false;
  };

  Sampler(std::size_t samples, std::uint64_t seed);

  // Nothing once every sample has been retired.
  std::optional<SampleId> draw();

  // Null if the sample has left the set.
  Entry* find(SampleId sample);

  void load_again_soon(SampleId sample) { awaited_.push_back(sample); }
  std::optional<SampleId> next_awaited();
  void retire(SampleId sample);
  [[nodiscard]] bool is_retired(SampleId sample) const { return retired_[sample]; }

 private:
  std::optional<SampleId> admit();

  Random random_;
  std::vector<SampleId> order_;
  std::size_t position_ = 0;
  std::vector<bool> retired_;
  std::deque<SampleId> set_;  // oldest first
  std::unordered_map<SampleId, Entry> entries_;
  std::deque<SampleId> awaited_;
  std::uint64_t draws_ = 0;
};

}  // namespace rigcheck
