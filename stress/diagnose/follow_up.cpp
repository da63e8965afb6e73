#include "stress/diagnose/follow_up.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/random.hpp"
#include "common/text.hpp"
#include "configs/profile_loader.hpp"
#include "reports/analysis/suspects.hpp"

namespace rigcheck {
namespace {

constexpr double kShareOfRun = 0.25;
constexpr Seconds kShortest = 3s;
constexpr Seconds kLongest = 5min;

bool may_be_a_cores(const Report& report, const Fault& fault) {
  return fault.finder && contains(std::array{Kind::kMemory, Kind::kLoader}, fault.finder->workload) &&
         points_to(fault) != Component::kStorage && !cores_of(report, {&fault}).empty();
}

// One place in RAM that failed for several cores needs no more proof.
bool is_sure_of_a_place(const Suspect& suspect) {
  return suspect.confidence == Confidence::kHigh &&
         contains(std::array{FaultPattern::kCell, FaultPattern::kRow}, suspect.pattern);
}

}  // namespace

std::optional<Stage> follow_up(const Report& report, const Catalog& catalog) {
  const Plan& plan = report.start.plan;
  if (std::ranges::any_of(plan.stages, &Stage::follows_up) ||
      std::ranges::all_of(report.suspects, is_sure_of_a_place) ||
      std::ranges::none_of(report.errors, [&](const Fault& fault) { return may_be_a_cores(report, fault); })) {
    return {};
  }
  // The other cores run it too, as the control: errors on all of them would point to the processor as a whole.
  Selection selection;
  std::ranges::transform(plan.cpus, std::back_inserter(selection.cpus.emplace()), &Cpu::id);
  const std::string profile = fmt::format(
      "stages: [{{name: follow-up on the cores, duration: {:.3f}s, workloads: {{cpu: {{kernels: [instructions, "
      "interpreter]}}}}}}]",
      std::clamp(kShareOfRun * plan.duration(), kShortest, kLongest).count());
  Plan more = make_plan(parse_profile({.file = "follow-up", .text = profile}, catalog), report.start.machine, selection,
                        catalog, mix(plan.seed, plan.stages.size()));
  if (more.stages.empty()) {
    return {};
  }
  more.stages.front().follows_up = true;
  return more.stages.front();
}

}  // namespace rigcheck
