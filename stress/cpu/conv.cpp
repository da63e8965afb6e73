// A convolution training step on ResNet layers: forward, both gradients and the update. It mixes full-rate FMA with
// the strided loads and layout changes of real training, so it finds faults in the caches and load units as well.
#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "stress/checks/training_step.hpp"
#include "stress/cpu/computation.hpp"
#include "stress/cpu/onednn.hpp"

namespace rigcheck {
namespace {

std::span<float> take(std::span<float>& rest, std::int64_t count) {
  return std::exchange(rest, rest.subspan(count)).first(count);
}

void fill(std::span<float> tensor, const SmallIntegers& values) {
  for (std::size_t index = 0; index < tensor.size(); ++index) {
    tensor[index] = static_cast<float>(values(index));
  }
}

class Layer final : public Computation {
 public:
  Layer(Context& context, const ConvShape& shape) : context_(context), step_(shape, context.task().seed) {
    const Bytes tensors = (shape.inputs() + shape.weights() + shape.outputs()) * sizeof(float);
    allocate(tensors, tensors + (shape.weights() * sizeof(float)));
    auto rest = view_as<float>(inputs());
    input_ = take(rest, shape.inputs());
    weights_ = take(rest, shape.weights());
    output_gradient_ = rest;
    rest = view_as<float>(output());
    std::ranges::transform(step_.results(), results_.begin(),
                           [&](const auto& result) { return take(rest, result.rows * result.columns); });
    passes_ = plan_convolution(
        shape, {input_.data(), weights_.data(), output_gradient_.data(), results_[TrainingStep::kOutput].data(),
                results_[TrainingStep::kInputGradient].data(), results_[TrainingStep::kWeightGradient].data()});
  }

  void make_inputs() override {
    fill(input_, step_.input);
    fill(weights_, step_.weight);
    fill(output_gradient_, step_.output_gradient);
  }

  Work compute() override {
    for (const auto& pass : passes_) {
      pass();
      context_.beat();
    }
    std::ranges::transform(weights_, results_[TrainingStep::kWeightGradient],
                           results_[TrainingStep::kUpdatedWeights].begin(), std::minus());
    return {.flops = step_.shape.training_flops()};
  }

  [[nodiscard]] bool output_is_right() const override {
    const auto expected = step_.checksums([&] { context_.beat(); });
    for (std::size_t part = 0; part < expected.size(); ++part) {
      if (matrix_checksum<float>(results_.at(part), step_.results().at(part).columns) != expected.at(part)) {
        return false;
      }
    }
    return true;
  }

 private:
  Context& context_;
  TrainingStep step_;
  std::span<float> input_;
  std::span<float> weights_;
  std::span<float> output_gradient_;
  std::array<std::span<float>, TrainingStep::kParts> results_;
  std::vector<std::function<void()>> passes_;
};

}  // namespace

std::unique_ptr<Workload> make_conv(Context& context) {
  require_instructions(CpuPrecision::kFp32, context.settings().isa);
  std::vector<std::unique_ptr<Computation>> layers;
  layers.reserve(kResNetLayers.size());
  for (const ConvShape& shape : kResNetLayers) {
    layers.push_back(std::make_unique<Layer>(context, shape));
  }
  return repeat(context, std::move(layers));
}

}  // namespace rigcheck
