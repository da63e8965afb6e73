// One physical core, SMT siblings together: it has more errors, at many addresses, than its share of the work explains.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "common/text.hpp"
#include "reports/analysis/statistics.hpp"
#include "reports/analysis/suspects.hpp"

namespace rigcheck {
namespace {

struct Candidate {
  int core = 0;
  std::size_t hits = 0;
  std::size_t events = 0;
  double share = 0;
  double chance = 1;
};

class Weigher {
 public:
  explicit Weigher(const Report& report) : report_(report), topology_(report.start.machine.topology) {}

  // Workers keep to their node's memory, so for an error at an address only that node's cores could have been involved.
  Candidate weigh(int core, const Faults& events) {
    const Cpu& home = *std::ranges::find(topology_.cpus, core, &Cpu::core);
    Candidate candidate{.core = core};
    for (const Fault* fault : events) {
      const auto cores = cores_of(report_, {fault});
      const bool local = fault->virtual_address && fault->numa_node && fault->workload == Kind::kMemory;
      if (local && fault->numa_node != home.numa_node && !contains(cores, core)) {
        continue;
      }
      ++candidate.events;
      candidate.hits += contains(cores, core) ? 1 : 0;
      candidate.share += std::min(1.0, share(home, fault->workload, local) * static_cast<double>(cores.size()));
    }
    candidate.share /= static_cast<double>(std::max<std::size_t>(candidate.events, 1));
    candidate.chance = std::min(1.0, chance_of_at_least(candidate.hits, candidate.events, candidate.share) /
                                         std::max(candidate.share, 1.0 / topology_.cores));
    return candidate;
  }

 private:
  double share(const Cpu& home, std::optional<Kind> kind, bool within_node) {
    if (!shares_.contains(kind)) {
      shares_[kind] = cpu_shares(report_, kind);
    }
    const auto [known, fresh] = known_.try_emplace({home.core, kind, within_node});
    if (fresh) {
      double own = 0;
      double all = 0;
      for (const Cpu& cpu : topology_.cpus) {
        own += cpu.core == home.core ? shares_[kind][cpu.id] : 0;
        all += !within_node || cpu.numa_node == home.numa_node ? shares_[kind][cpu.id] : 0;
      }
      // A replay runs where the plan had no work.
      known->second = std::max(all > 0 ? own / all : 1, 0.25 / topology_.cores);
    }
    return known->second;
  }

  const Report& report_;
  const Topology& topology_;
  std::map<std::optional<Kind>, std::map<int, double>> shares_;
  std::map<std::tuple<int, std::optional<Kind>, bool>, double> known_;
};

Suspect accuse(const Report& report, const Candidate& candidate) {
  Suspect suspect{.component = "cpu",
                  .pattern = "core",
                  .confidence = confidence_of(candidate.chance, candidate.hits),
                  .events = candidate.hits};
  for (const Cpu& cpu : report.start.machine.topology.cpus) {
    if (cpu.core == candidate.core) {
      suspect.cpus.push_back(cpu.id);
      suspect.numa_node = cpu.numa_node;
    }
  }
  suspect.summary = fmt::format("the core of CPU {}", format_id_list(suspect.cpus));
  suspect.evidence = {fmt::format(
      "{} of {} involve it, where its share of the work would give {:.0f}%; chance would give that {}", candidate.hits,
      counted(candidate.events, "separate error"), 100 * candidate.share, how_often(candidate.chance))};
  return suspect;
}

}  // namespace

std::vector<Suspect> suspect_cores(const Report& report, Faults& faults) {
  std::vector<Suspect> found;
  Weigher weigher(report);
  while (found.size() < 4) {
    Faults events = independent(faults, kBurst);
    take_if(events, [&](const Fault& fault) { return cores_of(report, {&fault}).empty(); });
    Candidate best;
    for (const int core : cores_of(report, events)) {
      const Candidate candidate = weigher.weigh(core, events);
      best = best.hits == 0 || candidate.chance < best.chance ? candidate : best;
    }
    // Wrong sums that all come from one core point to it even when they are few. Wrong words in memory do not.
    const bool only_its_sums =
        best.hits > 0 && best.hits == events.size() &&
        std::ranges::none_of(events, [](const Fault* fault) { return fault->virtual_address.has_value(); }) &&
        std::ranges::any_of(events, [](const Fault* fault) {
          return fault->kind == FaultKind::kMachineCheck ||
                 (fault->kind == FaultKind::kMiscompare && fault->workload == Kind::kCpu);
        });
    if (!only_its_sums && (best.chance > 0.005 || best.hits < 3 || 4 * best.hits < best.events)) {
      break;
    }
    found.push_back(accuse(report, best));
    take_if(faults, [&](const Fault& fault) { return contains(cores_of(report, {&fault}), best.core); });
  }
  return found;
}

}  // namespace rigcheck
