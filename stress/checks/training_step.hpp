#pragma once

#include <array>
#include <functional>

#include "common/fault.hpp"
#include "stress/checks/convolution.hpp"
#include "stress/checks/exact.hpp"

namespace rigcheck {

inline constexpr std::array kResNetLayers{
    ConvShape{.size = 56, .channels = 64, .filters = 64, .kernel = 3},
    ConvShape{.size = 56, .channels = 64, .filters = 128, .kernel = 3, .stride = 2},
    ConvShape{.size = 28, .channels = 128, .filters = 128, .kernel = 3},
    ConvShape{.size = 14, .channels = 256, .filters = 1024, .kernel = 1}};

// One convolution layer's training step on small integers, and what its results must sum to. CPUs and GPUs share it.
struct TrainingStep {
  TrainingStep(const ConvShape& layer, std::uint64_t seed);

  struct Result {
    Step step;
    std::int64_t rows;
    std::int64_t columns;
  };
  enum Part : std::uint8_t { kOutput, kInputGradient, kWeightGradient, kUpdatedWeights, kParts };
  [[nodiscard]] std::array<Result, kParts> results() const;

  // From the seed alone, in integers. The update is weights minus gradient.
  [[nodiscard]] std::array<std::uint64_t, kParts> checksums(const std::function<void()>& beat) const;

  ConvShape shape;
  SmallIntegers input;
  SmallIntegers weight;
  SmallIntegers output_gradient;
};

}  // namespace rigcheck
