// Training end to end: the loader's batches go through pinned memory to the card, are checked there, and each sets
// off training steps. It finds faults that need the loader, DMA and a card that keeps waking, all at once.
#include "stress/loader/feed.hpp"

#include <algorithm>

#include "stress/checks/compare.hpp"
#include "stress/checks/training_step.hpp"
#include "stress/gpu/cuda/inspector.hpp"
#include "stress/gpu/load/recipe.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kMostImagesPerStep = 64;

Checksum checksum_of(Region tensors) {
  return {.region = tensors, .columns = kTensorBytes / sizeof(float), .elements = Checksum::Of::kIntegers};
}

std::uint64_t sum_on_host(std::span<const std::byte> tensors) {
  Tally tally{};
  Checksum checksum = checksum_of(region_of(tensors));
  checksum.witness.tally = &tally;
  checksum(Thread{});
  return tally.sum;
}

class Feed final : public Workload {
 public:
  explicit Feed(Card& card) : card_(card), context_(card.context()) { ask_for_batch(context_.shared().feed); }

  [[nodiscard]] Seconds ready_at() const override { return look_again_; }

  Work step() override {
    if (rest_.empty()) {
      batch_ = take_batch(context_.shared().feed);
      if (!batch_) {
        look_again_ = context_.now() + 5ms;
        return {};
      }

      rest_ = batch_->bytes();
      ask_for_batch(context_.shared().feed);  // for each one taken, so that as many are on their way as there are cards
    }
    const auto tensors = rest_.first(std::min(rest_.size(), pinned_.size()));
    rest_ = rest_.subspan(tensors.size());
    Work work = upload(tensors);
    return work += training_->step();
  }

  Work finish() override { return training_->finish(); }

 private:
  Work upload(std::span<const std::byte> tensors) {
    const std::uint64_t expected = sum_on_host(tensors);
    const auto pinned = pinned_.first(tensors.size());
    std::ranges::copy(tensors, pinned.begin());
    card_.copy(region_of(pinned), on_card_.start);
    inspector_.check(checksum_of(on_card_.part(0, tensors.size())), [&](const Tally& tally) {
      if (tally.sum != expected) {
        trace(tensors, expected);
      }
      return Work{.bytes = tensors.size(), .images = tensors.size() / kTensorBytes};
    });
    return inspector_.drain();
  }

  void trace(std::span<const std::byte> tensors, std::uint64_t expected) {
    if (sum_on_host(tensors) != expected) {
      context_.report({.step = Step::kSharedMemory, .detail = "a batch changed in host memory"});
    } else if (const auto pinned = pinned_.first(tensors.size()); !std::ranges::equal(tensors, pinned)) {
      context_.report(difference(Step::kHostBuffer, tensors, pinned, Blame::kMemory));
    } else {
      card_.blame({.step = Step::kToCard, .detail = "a batch arrived damaged, and the host's copy is right"});
    }
  }

  Card& card_;
  Context& context_;
  Inspector inspector_{card_};
  std::unique_ptr<Workload> training_ = repeat_on_card(card_, {training_recipe(card_, kResNetLayers.back())});
  std::span<std::byte> pinned_ = card_.allocate_pinned(
      std::min<Bytes>(kMostImagesPerStep, context_.settings().batch_size.value_or(1)) * kTensorBytes);
  Region on_card_ = card_.allocate(pinned_.size());
  std::optional<Mapping> batch_;
  std::span<const std::byte> rest_;
  Seconds look_again_{};
};

}  // namespace

std::unique_ptr<Workload> make_gpu_feed(Context& context) {
  if (std::ranges::none_of(context.stage().tasks, [](const Task& task) { return task.kind == Kind::kLoader; })) {
    throw Unsupported("it needs the loader in the same stage");
  }
  return std::make_unique<Feed>(Card::of(context));
}

}  // namespace rigcheck
