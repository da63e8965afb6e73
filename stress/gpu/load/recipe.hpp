#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "stress/gpu/cuda/matmul.hpp"

namespace rigcheck {

// A computation on a card that gives the same results from the same operands every time.
struct Recipe {
  struct Result {
    Step step;
    Region region;
    std::int64_t columns;
  };

  std::vector<WriteOperand> operands;  // of small integers
  std::vector<Result> results;
  std::function<void(std::span<const WriteOperand> operands, Matmul::Engine engine)> queue;
  std::function<std::vector<std::uint64_t>()> checksums;  // of the results, worked out on the host
  double flops = 0;
};

// Runs the recipes in turn, each alternately in two modes: on small integers, checked exactly against the host, and on
// random numbers that toggle more bits, checked bit for bit against the first run. Both write to the same place, so a
// dropped write leaves the other mode's result there.
std::unique_ptr<Workload> repeat_on_card(Card& card, std::vector<Recipe> recipes);

// A training step of one convolution layer.
Recipe training_recipe(Card& card, ConvShape shape);

}  // namespace rigcheck
