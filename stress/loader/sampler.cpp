#include "stress/loader/sampler.hpp"

#include <algorithm>
#include <numeric>

namespace rigcheck {
namespace {

constexpr std::size_t kLeastInSet = 64;
constexpr std::size_t kMostInSet = 4096;
constexpr std::uint64_t kDrawsPerNewSample = 16;  // a first load is not verified, so this costs a sixteenth

}  // namespace

Sampler::Sampler(std::size_t samples, std::uint64_t seed)
    : random_(seed), order_(samples), position_(samples), retired_(samples) {
  std::iota(order_.begin(), order_.end(), 0);
}

std::optional<SampleId> Sampler::admit() {
  while (true) {
    if (position_ == order_.size()) {
      std::erase_if(order_, [&](SampleId sample) { return retired_[sample]; });
      if (order_.size() <= set_.size()) {
        position_ = order_.size();
        return {};
      }
      std::ranges::shuffle(order_, random_);
      position_ = 0;
    }
    const SampleId sample = order_[position_++];
    if (!retired_[sample] && entries_.try_emplace(sample).second) {
      set_.push_back(sample);
      if (set_.size() > kMostInSet) {
        entries_.erase(set_.front());
        set_.pop_front();
      }
      return sample;
    }
  }
}

std::optional<SampleId> Sampler::draw() {
  if (const auto sample = next_awaited()) {
    return sample;
  }
  if (set_.size() < kLeastInSet || ++draws_ % kDrawsPerNewSample == 0) {
    if (const auto sample = admit()) {
      return sample;
    }
  }
  return set_.empty() ? std::nullopt : std::optional(set_[random_.below(set_.size())]);
}

std::optional<SampleId> Sampler::next_awaited() {
  while (!awaited_.empty()) {
    const SampleId sample = awaited_.front();
    awaited_.pop_front();
    if (const Entry* entry = find(sample); entry != nullptr && !entry->confirmed) {
      return sample;
    }
  }
  return {};
}

Sampler::Entry* Sampler::find(SampleId sample) {
  const auto found = entries_.find(sample);
  return found == entries_.end() ? nullptr : &found->second;
}

void Sampler::retire(SampleId sample) {
  retired_[sample] = true;
  entries_.erase(sample);
  std::erase(set_, sample);
}

}  // namespace rigcheck
