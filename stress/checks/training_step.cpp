#include "stress/checks/training_step.hpp"

#include <algorithm>

namespace rigcheck {

TrainingStep::TrainingStep(const ConvShape& layer, std::uint64_t seed) : shape(layer) {
  const int longest_sum = std::max({shape.patch(), shape.taps() * shape.filters, shape.output_pixels()});
  const std::uint32_t bound = exact_bound(longest_sum + 1, 24, 127);  // one more for the update
  input = {mix(seed, 0), bound};
  weight = {mix(seed, 1), bound};
  output_gradient = {mix(seed, 2), bound};
}

std::array<TrainingStep::Result, TrainingStep::kParts> TrainingStep::results() const {
  return {{{Step::kForwardPass, shape.output_pixels(), shape.filters},
           {Step::kInputGradient, shape.input_pixels(), shape.channels},
           {Step::kWeightGradient, shape.filters, shape.patch()},
           {Step::kWeightUpdate, shape.filters, shape.patch()}}};
}

std::array<std::uint64_t, TrainingStep::kParts> TrainingStep::checksums(const std::function<void()>& beat) const {
  using Index = std::int64_t;
  const auto patch = [&](Index pixel, Index element) {
    const Index source = shape.source(static_cast<int>(pixel), static_cast<int>(element) / shape.channels);
    return source < 0 ? 0 : input((source * shape.channels) + (static_cast<int>(element) % shape.channels));
  };
  const auto weights = [&](Index filter, Index element) { return weight((filter * shape.patch()) + element); };
  const auto gradient = [&](Index pixel, Index filter) {
    return pixel < 0 ? 0 : output_gradient((pixel * shape.filters) + filter);
  };

  std::array<std::uint64_t, kParts> sums{};
  sums[kOutput] = product_checksum(
      shape.output_pixels(), shape.filters, shape.patch(), patch,
      [&](Index element, Index filter) { return weights(filter, element); }, beat);
  sums[kInputGradient] = product_checksum(
      shape.input_pixels(), shape.channels, Index{shape.taps()} * shape.filters,
      [&](Index pixel, Index term) {
        return gradient(shape.target(static_cast<int>(pixel), static_cast<int>(term) / shape.filters),
                        term % shape.filters);
      },
      [&](Index term, Index channel) {
        return weights(term % shape.filters, (term / shape.filters * shape.channels) + channel);
      },
      beat);
  sums[kWeightGradient] = product_checksum(
      shape.filters, shape.patch(), shape.output_pixels(),
      [&](Index filter, Index pixel) { return gradient(pixel, filter); }, patch, beat);
  const auto identity = [](Index row, Index term) { return row == term ? 1 : 0; };
  sums[kUpdatedWeights] =
      product_checksum(shape.filters, shape.patch(), shape.filters, identity, weights, beat) - sums[kWeightGradient];
  return sums;
}

}  // namespace rigcheck
