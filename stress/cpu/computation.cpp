#include "stress/cpu/computation.hpp"

#include <algorithm>
#include <cstring>

#include "common/digest.hpp"
#include "common/errors.hpp"
#include "stress/checks/compare.hpp"
#include "stress/cpu/other_cores.hpp"
#include "stress/cpu/x86/processor.hpp"

namespace rigcheck {
namespace {

std::vector<std::byte> copy_of(std::span<const std::byte> bytes) { return {bytes.begin(), bytes.end()}; }

constexpr Seconds kInputsLife = 1s;
// Inputs that are slow to make and prove last longer, so that the kernel itself keeps most of the time.
constexpr int kLeastRepeatingForProving = 10;

class Repeated {
 public:
  Repeated(Context& context, OtherCores& others, std::unique_ptr<Computation> computation)
      : context_(context), others_(others), job_(std::move(computation)) {}

  [[nodiscard]] bool proved() const { return reference_.has_value(); }

  void start_on(Draw draw) {
    draw_ = draw;
    reference_.reset();
  }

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
    job_->make_inputs(draw_);
    return run();
  }

  void establish_reference() {
    const int cpu = context_.cpu();
    design_ = x86::core_design();
    const Digest first = run_afresh();
    const std::optional<bool> right = job_->output_is_right(draw_);
    if (!right) {
      establish_on_two_cores({cpu, first});
      return;
    }
    const Digest second = run_afresh();
    if (*right && first == second) {
      reference_ = first;
      return;
    }
    if (first == second && job_->output_is_right(draw_) == false) {
      context_.visit_another_core();
      if (run_afresh() == first && job_->output_is_right(draw_) == false) {
        throw Obstacle(
            "a kernel gives the same wrong result from its first step, on every core tried, which points "
            "to a bug in a library and not to the hardware");
      }
    }
    context_.report({.step = Step::kReference, .detail = "the first result failed its proof", .cpu = cpu});
    context_.visit(cpu);
  }

  void establish_on_two_cores(OtherCores::Sample first) {
    if (!others_.visit_one_like(std::array{first.cpu})) {
      context_.visit(first.cpu);
    }
    const OtherCores::Sample second{context_.cpu(), run_afresh()};
    context_.visit(first.cpu);
    if (first.result == second.result) {
      reference_ = first.result;
    } else {
      report_wrong_cores({first, second}, Step::kReference);
    }
  }

  bool report_wrong_cores(const std::vector<OtherCores::Sample>& samples, Step step) {
    const auto vote = others_.vote(samples, [&] { return run_afresh(); });
    for (const auto& finding : vote.findings) {
      context_.report(finding.fault(step, "a result differs from that of another run or core"));
    }
    return !vote.findings.empty();
  }

  void find_cause(Digest result) {
    const auto output = copy_of(job_->output());
    if (inputs_were_damaged()) {
      return;
    }
    const Digest again = run();
    if (again != result || again == reference_) {
      context_.report(difference(Step::kResult, job_->output(), output, Blame::kComputation));
      return;
    }
    const std::optional<bool> right = job_->output_is_right(draw_);
    if (right == false) {  // the library's own code or tables, which only a fresh process rebuilds
      throw FatalFault({.step = Step::kResult, .detail = "the result is wrong in the same way each time now"});
    }
    // A library may sum in another order on another design of core, and then it rounds differently.
    if (right || (!report_wrong_cores({{context_.cpu(), result}}, Step::kResult) && x86::core_design() == design_)) {
      context_.report({.step = Step::kRememberedResult, .detail = "the remembered result changed in memory"});
    }
    reference_.reset();
  }

  bool inputs_were_damaged() {
    const auto before = copy_of(job_->inputs());
    job_->make_inputs(draw_);
    if (std::ranges::equal(before, job_->inputs())) {
      return false;
    }
    context_.report(damage_to(Step::kInputs, job_->inputs(), before, Blame::kMemory));
    job_->make_inputs(draw_);  // in case it was the rebuilding that went wrong
    return true;
  }

  Context& context_;
  OtherCores& others_;
  std::unique_ptr<Computation> job_;
  Draw draw_;
  std::optional<Digest> reference_;
  std::uint64_t design_ = 0;  // of the core that gave it
  Work work_;
};

class Repeater final : public Workload {
 public:
  Repeater(Context& context, std::vector<std::unique_ptr<Computation>> computations)
      : context_(context), others_(context) {
    for (auto& computation : computations) {
      jobs_.emplace_back(context, others_, std::move(computation));
    }
    draw_inputs();
    // One is enough to show how long a step takes here. The others are proved under load, which then starts sooner.
    step();
  }

  Work step() final {
    if (context_.now() > drawn_at_ + kInputsLife && repeating_ > kLeastRepeatingForProving * proving_) {
      context_.inputs_number() += jobs_.size();
      draw_inputs();
    }
    const std::uint64_t number = context_.inputs_number();
    Repeated& job = jobs_[number % jobs_.size()];
    Seconds& spent = job.proved() ? repeating_ : proving_;
    const Seconds start = monotonic_now();
    const Work work = job.step();
    spent += monotonic_now() - start;
    context_.inputs_number() = round_down(number, jobs_.size()) + ((number + 1) % jobs_.size());
    proved_all_ = proved_all_ || std::ranges::all_of(jobs_, &Repeated::proved);
    return work;
  }
  [[nodiscard]] bool checked_all_data() const final { return proved_all_; }

 private:
  // Each draw takes one inputs number for each job.
  void draw_inputs() {
    const std::uint64_t number = context_.inputs_number() / jobs_.size();
    Random random(mix(context_.task().seed, number));
    for (Repeated& job : jobs_) {
      job.start_on({.seed = random(), .exact = number % 2 == 0});
    }
    drawn_at_ = context_.now();
    proving_ = repeating_ = {};
  }

  Context& context_;
  OtherCores others_;
  std::vector<Repeated> jobs_;
  Seconds drawn_at_{};
  Seconds proving_{};
  Seconds repeating_{};
  bool proved_all_ = false;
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
