// A convolution training step on ResNet layers: forward, both gradients and the update. It mixes full-rate FMA with
// the strided loads and layout changes of real training, so it finds faults in the caches and load units as well.
#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "stress/checks/training_step.hpp"
#include "stress/cpu/computation.hpp"
#include "stress/cpu/dense_floats.hpp"
#include "stress/cpu/onednn.hpp"

namespace rigcheck {
namespace {

std::span<float> take(std::span<float>& rest, std::int64_t count) {
  return std::exchange(rest, rest.subspan(count)).first(count);
}

void fill(std::span<float> tensor, const auto& values) {
  for (std::size_t index = 0; index < tensor.size(); ++index) {
    tensor[index] = static_cast<float>(values(index));
  }
}

class Layer final : public Computation {
 public:
  Layer(Context& context, const ConvShape& shape) : context_(context), shape_(shape) {
    const TrainingStep step(shape, 0);
    const Bytes tensors = (shape.inputs() + shape.weights() + shape.outputs()) * sizeof(float);
    allocate(tensors, tensors + (shape.weights() * sizeof(float)));
    auto rest = view_as<float>(inputs());
    input_ = take(rest, shape.inputs());
    weights_ = take(rest, shape.weights());
    output_gradient_ = rest;
    rest = view_as<float>(output());
    std::ranges::transform(step.results(), results_.begin(),
                           [&](const auto& result) { return take(rest, result.rows * result.columns); });
    passes_ = plan_convolution(
        shape, {input_.data(), weights_.data(), output_gradient_.data(), results_[TrainingStep::kOutput].data(),
                results_[TrainingStep::kInputGradient].data(), results_[TrainingStep::kWeightGradient].data()});
  }

  void make_inputs(Draw draw) override {
    if (draw.exact) {
      const TrainingStep step(shape_, draw.seed);
      fill(input_, step.input);
      fill(weights_, step.weight);
      fill(output_gradient_, step.output_gradient);
      return;
    }
    Random random(draw.seed);
    for (const auto tensor : {input_, weights_, output_gradient_}) {
      fill(tensor, DenseFloats<float>(random()));
    }
  }

  Work compute() override {
    for (const auto& pass : passes_) {
      pass();
      context_.beat();
    }
    std::ranges::transform(weights_, results_[TrainingStep::kWeightGradient],
                           results_[TrainingStep::kUpdatedWeights].begin(), std::minus());
    return {.flops = shape_.training_flops()};
  }

  [[nodiscard]] std::optional<bool> output_is_right(Draw draw) const override {
    if (!draw.exact) {
      return {};
    }
    const TrainingStep step(shape_, draw.seed);
    const auto expected = step.checksums([&] { context_.beat(); });
    for (std::size_t part = 0; part < expected.size(); ++part) {
      if (matrix_checksum<float>(results_.at(part), step.results().at(part).columns) != expected.at(part)) {
        return false;
      }
    }
    return true;
  }

 private:
  Context& context_;
  ConvShape shape_;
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
