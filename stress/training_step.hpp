#pragma once

#include <array>
#include <functional>

#include "common/convolution.hpp"
#include "common/exact.hpp"

namespace rigcheck {

// One convolution layer's training step on small integers, and what its results must sum to. CPUs and GPUs share it.
struct TrainingStep {
  TrainingStep(const ConvShape& layer, std::uint64_t seed);

  struct Result {
    const char* name;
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
