#include "stress/gpu/load/recipe.hpp"

#include <fmt/format.h>

#include <deque>

#include "common/digest.hpp"
#include "common/text.hpp"
#include "stress/gpu/cuda/inspector.hpp"

namespace rigcheck {
namespace {

using Engine = Matmul::Engine;

// What the check of one result found.
struct Summary {
  std::uint64_t sum = 0;
  std::uint64_t impossible = 0;  // elements

  bool operator==(const Summary&) const = default;
};
using Summaries = std::vector<Summary>;

struct Mode {
  std::vector<WriteOperand> operands;
  Summaries reference;
  Digest seal = 0;  // of the reference, because the host's RAM is on trial too

  [[nodiscard]] bool exact() const { return !operands.front().full_entropy; }
  void set_reference(Summaries agreed) {
    reference = std::move(agreed);
    for (Summary& summary : reference) {
      summary.impossible = 0;
    }
    seal = digest(reference);
  }
};

class Repeated {
 public:
  Repeated(Card& card, Recipe recipe) : card_(card), recipe_(std::move(recipe)) {
    exact_.operands = random_.operands = recipe_.operands;
    for (std::size_t index = 0; index < random_.operands.size(); ++index) {
      random_.operands[index].region = card.allocate(exact_.operands[index].region.size);
      random_.operands[index].full_entropy = true;
      card.launch(exact_.operands[index]);
      card.launch(random_.operands[index]);
    }
    establish_references();
    repeats_ = inspector_.repeats(card.time([&] { recipe_.queue(exact_.operands, Engine::kFastest); }),
                                  recipe_.results.size());
    next_ = &random_;
  }

  Work step() {
    for (int repeat = 0; repeat < repeats_; ++repeat) {
      Mode& mode = *std::exchange(next_, next_ == &exact_ ? &random_ : &exact_);
      queue(mode, Engine::kFastest, [this, &mode](const Summaries& found) {
        card_.context().hand_off(Step::kReference, std::as_writable_bytes(std::span(mode.reference)));
        if (found != mode.reference) {
          mismatches_.push_back(mismatch(mode, found));
        }
      });
    }
    Work work = inspector_.submit();
    if (!mismatches_.empty()) {
      work += finish();
    }
    return work;
  }

  Work finish() {
    const Work work = inspector_.drain();
    if (const auto faults = std::exchange(mismatches_, {});
        !faults.empty() && !operands_were_damaged() && !references_were_damaged()) {
      for (const Fault& fault : faults) {
        card_.blame(fault);
      }
    }
    return work;
  }

 private:
  void queue(const Mode& mode, Engine engine, const std::function<void(const Summaries&)>& take) {
    recipe_.queue(mode.operands, engine);
    auto elements = mode.exact() ? Checksum::Of::kWholeFloats : Checksum::Of::kFloatBits;
    elements = mode.operands.front().format == Format::kInt8 ? Checksum::Of::kIntegers : elements;
    const auto found = std::make_shared<Summaries>();
    for (const Recipe::Result& result : recipe_.results) {
      inspector_.check(Checksum{result.region, static_cast<std::uint32_t>(result.columns), elements},
                       [this, found, take](const Tally& tally) {
                         found->push_back({.sum = tally.sum, .impossible = tally.wrong});
                         if (found->size() < recipe_.results.size()) {
                           return Work{};
                         }
                         take(*found);
                         return Work{.flops = recipe_.flops};
                       });
    }
  }

  Summaries run(const Mode& mode, Engine engine = Engine::kFastest) {
    Summaries result;
    for (int attempt = 0; attempt < 3 && result.empty(); ++attempt) {  // the inspector reports a tally that was lost
      queue(mode, engine, [&](const Summaries& found) { result = found; });
      inspector_.drain();
    }
    result.resize(recipe_.results.size());
    return result;
  }

  [[nodiscard]] Fault mismatch(const Mode& mode, const Summaries& found) const {
    const std::size_t part = std::ranges::mismatch(found, mode.reference).in1 - found.begin();
    std::string detail = mode.exact() ? "it fails the exact check" : "it differs from earlier runs on the same data";
    if (found.at(part).impossible > 0) {
      detail = fmt::format("{} NaN, infinite or not whole", counted(found[part].impossible, "element"));
    }
    return {.step = recipe_.results[part].step, .detail = detail};
  }

  void work_out_exact_reference() {
    Summaries sums;
    for (const std::uint64_t sum : recipe_.checksums()) {
      sums.push_back({.sum = sum});
    }
    exact_.set_reference(sums);
  }

  void establish_references() {
    work_out_exact_reference();
    const bool exact_is_right = prove_exact_mode();
    const Summaries first = run(random_);
    const Summaries second = run(random_);
    random_.set_reference(first == second ? first : run(random_));
    if (first != random_.reference && second != random_.reference && first != second && exact_is_right) {
      throw Obstacle(
          "cuBLASLt gives another result each time from its first step, so it cannot be checked; name another copy in "
          "RIGCHECK_CUBLASLT");
    }
    if (first != random_.reference || second != random_.reference) {
      card_.blame(mismatch(random_, first != random_.reference ? first : second));
    }
    next_ = &exact_;
  }

  // That sums are exact is a model of the tensor cores and no promise, so on a new kind of card it may be what fails.
  bool prove_exact_mode() {
    const Summaries first = run(exact_);
    if (first == exact_.reference) {
      return true;
    }
    const Summaries doubted = exact_.reference;
    work_out_exact_reference();
    if (doubted != exact_.reference) {
      card_.context().report({.step = Step::kReference, .detail = "the host worked out two different references"});
    } else if (!operands_were_damaged()) {
      if (run(exact_) == first && run(exact_, Engine::kPlain) == exact_.reference) {
        throw Obstacle(
            "cuBLASLt gives the same wrong result from its first step, and a plain kernel the right one, which points "
            "to the library and not to the card");
      }
      card_.blame(mismatch(exact_, first));
    }
    return false;
  }

  // It puts them right as well.
  bool operands_were_damaged() {
    bool damaged = false;
    for (const Mode* mode : {&exact_, &random_}) {
      for (const WriteOperand& operand : mode->operands) {
        inspector_.check(operand, [&](const Tally& tally) {
          if (tally.wrong > 0) {
            Fault fault = wrong_word(Step::kOperands, tally.listed[0]);
            fault.detail = counted(tally.wrong, "wrong word");
            card_.blame(fault);
            damaged = true;
          }
          return Work{};
        });
      }
    }
    inspector_.drain();
    return damaged;
  }

  bool references_were_damaged() {
    if (digest(exact_.reference) == exact_.seal && digest(random_.reference) == random_.seal) {
      return false;
    }
    card_.context().report({.step = Step::kRememberedResult, .detail = "the remembered result changed in host memory"});
    establish_references();
    return true;
  }

  Card& card_;
  Recipe recipe_;
  Inspector inspector_{card_};
  Mode exact_;
  Mode random_;
  Mode* next_ = nullptr;  // not the one whose results are there now
  int repeats_ = 1;
  std::vector<Fault> mismatches_;
};

class Repeater final : public Workload {
 public:
  Repeater(Card& card, std::vector<Recipe> recipes) {
    for (Recipe& recipe : recipes) {
      jobs_.emplace_back(card, std::move(recipe));
    }
  }

  // With several, the last one's work is judged once the next is queued, or they would all pile up on the card.
  Work step() override {
    Repeated& last = jobs_[turn_ % jobs_.size()];
    Work work = jobs_[++turn_ % jobs_.size()].step();
    return jobs_.size() > 1 ? work += last.finish() : work;
  }

  Work finish() override { return jobs_[turn_ % jobs_.size()].finish(); }
  [[nodiscard]] bool checked_all_data() const override { return turn_ >= jobs_.size(); }

 private:
  std::deque<Repeated> jobs_;
  std::size_t turn_ = 0;
};

}  // namespace

std::unique_ptr<Workload> repeat_on_card(Card& card, std::vector<Recipe> recipes) {
  return std::make_unique<Repeater>(card, std::move(recipes));
}

}  // namespace rigcheck
