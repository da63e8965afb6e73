#include "stress/cpu/computation.hpp"

#include <algorithm>
#include <cstring>

#include "common/digest.hpp"
#include "common/errors.hpp"
#include "stress/checks/compare.hpp"

namespace rigcheck {
namespace {

std::vector<std::byte> copy_of(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

class Repeated {
 public:
  Repeated(Context& context, std::unique_ptr<Computation> computation)
      : context_(context), job_(std::move(computation)) {}

  [[nodiscard]] bool proved() const { return reference_.has_value(); }

  Work step() {
    if (!reference_) {
      establish_reference();
      return reference_ ? work_ : Work{};
    }
    const Digest result = run();
    if (result != reference_) {
      find_cause(result);
    }
    return work_;
  }

 private:
  Digest run() {
    std::memset(job_->output().data(), 0xff, job_->output().size());  // so that a dropped write cannot pass
    context_.hand_off(Step::kInputs, job_->inputs());
    work_ = job_->compute();
    context_.hand_off(Step::kResult, job_->output());
    context_.beat();
    return digest(job_->output());
  }

  Digest run_afresh() {
    job_->make_inputs();
    return run();
  }

  void establish_reference() {
    const int cpu = context_.cpu();
    const Digest first = run_afresh();
    const bool right = job_->output_is_right();
    const Digest second = run_afresh();
    if (right && first == second) {
      reference_ = first;
      return;
    }
    if (first == second && !job_->output_is_right()) {
      context_.visit_another_core();
      if (run_afresh() == first && !job_->output_is_right()) {
        throw Obstacle(
            "a kernel gives the same wrong result from its first step, on every core tried, which points "
            "to a bug in a library and not to the hardware");
      }
    }
    context_.report({.step = Step::kReference, .detail = "the first result failed its proof", .cpu = cpu});
    context_.follow_route();
  }

  void find_cause(Digest result) {
    const auto output = copy_of(job_->output());
    if (inputs_were_damaged()) {
      return;
    }
    const Digest again = run();
    if (again != result || again == reference_) {
      context_.report(difference(Step::kResult, job_->output(), output, Blame::kComputation));
    } else if (job_->output_is_right()) {
      context_.report({.step = Step::kRememberedResult, .detail = "the remembered result changed in memory"});
      reference_.reset();
    } else {  // the library's own code or tables, which only a fresh process rebuilds
      throw FatalFault({.step = Step::kResult, .detail = "the result is wrong in the same way each time now"});
    }
  }

  bool inputs_were_damaged() {
    const auto before = copy_of(job_->inputs());
    job_->make_inputs();
    if (std::ranges::equal(before, job_->inputs())) {
      return false;
    }
    Fault fault = difference(Step::kInputs, job_->inputs(), before, Blame::kMemory);
    if (fault.virtual_address()) {
      fault.place_as<HostPlace>().virtual_address->value +=
          address_of(job_->inputs().data()) - address_of(before.data());
    }
    context_.report(fault);
    job_->make_inputs();  // in case it was the rebuilding that went wrong
    return true;
  }

  Context& context_;
  std::unique_ptr<Computation> job_;
  std::optional<Digest> reference_;
  Work work_;
};

class Repeater final : public Workload {
 public:
  Repeater(Context& context, std::vector<std::unique_ptr<Computation>> computations) : context_(context) {
    for (auto& computation : computations) {
      jobs_.emplace_back(context, std::move(computation));
    }
    // One is enough to show how long a step takes here. The others are proved under load, which then starts sooner.
    step();
  }

  Work step() final { return jobs_[context_.step_number() % jobs_.size()].step(); }
  [[nodiscard]] bool checked_all_data() const final { return std::ranges::all_of(jobs_, &Repeated::proved); }

 private:
  Context& context_;
  std::vector<Repeated> jobs_;
};

}  // namespace

void Computation::allocate(Bytes inputs, Bytes output) {
  const Bytes split = round_up(inputs, kPageSize);
  memory_ = Mapping::anonymous(split + output, Mapping::Pages::kHuge);
  memory_.keep_from_children();
  inputs_ = memory_.bytes().first(inputs);
  output_ = memory_.bytes().subspan(split);
}

std::unique_ptr<Workload> repeat(Context& context, std::vector<std::unique_ptr<Computation>> computations) {
  return std::make_unique<Repeater>(context, std::move(computations));
}

std::unique_ptr<Workload> repeat(Context& context, std::unique_ptr<Computation> computation) {
  std::vector<std::unique_ptr<Computation>> one;
  one.push_back(std::move(computation));
  return repeat(context, std::move(one));
}

}  // namespace rigcheck
