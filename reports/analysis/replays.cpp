#include "reports/analysis/replays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace rigcheck {
namespace {

bool on_different_cores(const Topology& topology, const Fault& one, const Fault& other) {
  const Cpu* first = topology.cpu(one.cpu.value_or(-1));
  const Cpu* second = topology.cpu(other.cpu.value_or(-1));
  return first != nullptr && second != nullptr && first->core != second->core;
}

bool has_one_core(const Plan& plan) {
  return std::ranges::all_of(plan.cpus, [&](const Cpu& cpu) { return cpu.core == plan.cpus.front().core; });
}

}  // namespace

Replays::Site Replays::site_of(const Fault& fault) {
  return {fault.kind, fault.finder ? fault.finder->test : name_of(fault.step), fault.crash->signal,
          fault.crash->instruction};
}

void Replays::add(const Fault& fault, const RunStart& start) {
  const Site site = site_of(fault);
  const Process process = fault.finder ? Process{fault.stage, fault.finder->worker, {}} : Process{{}, -1, fault.step};
  const auto [latest, first] = latest_.try_emplace(process, faults_.size());
  const Fault* before = first ? nullptr : &faults_[std::exchange(latest->second, faults_.size())];
  if (before != nullptr && fault.crash->replay && site_of(*before) == site) {
    const bool moved = on_different_cores(start.machine.topology, *before, fault);
    if (fault.crash->fresh && (moved || has_one_core(start.plan))) {
      software_.insert(site);
      unexplained_ -= std::exchange(counts_[site], 0);
    } else if (moved && fault.finder) {  // no core's doing, so it lies in what both processes were given
      inherited_.emplace(family_of(fault, start.plan), site);
    }
  }
  if (!software_.contains(site)) {
    ++counts_[site];
    ++unexplained_;
  }
  faults_.push_back(fault);
}

std::vector<Fault> Replays::errors(const Plan& plan) const {
  std::vector<Fault> standing;
  for (Fault fault : faults_) {
    if (const auto shared = inherited_.find({family_of(fault, plan), site_of(fault)}); shared != inherited_.end()) {
      fault.origin = {Origin::Type::kInherited, static_cast<std::uint64_t>(std::distance(inherited_.begin(), shared))};
    }
    if (!software_.contains(site_of(fault))) {
      standing.push_back(std::move(fault));
    }
  }
  return standing;
}

std::vector<std::string> Replays::shortfalls(const Plan& plan) const {
  std::vector<std::string> messages;
  for (const auto& [kind, test, signal, instruction] : software_) {
    const bool hang = kind == FaultKind::kHang;
    const std::string what = hang ? "ran on without end" : "crashed the same way";
    const std::string where =
        hang ? test
             : fmt::format("{} in {} at {}", signal, test, instruction.empty() ? "an unknown place" : instruction);
    messages.push_back(
        has_one_core(plan)
            ? fmt::format("the same step {} twice ({}); allow a second physical core, to tell a bug from a bad core",
                          what, where)
            : fmt::format("the same step {} on two physical cores ({}), which points to a bug in rigcheck or a "
                          "library, not to the hardware",
                          what, where));
  }
  return messages;
}

}  // namespace rigcheck
