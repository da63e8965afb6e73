// One physical core, SMT siblings together: it has more errors, at many addresses, than its share of the work explains.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "reports/analysis/statistics.hpp"
#include "reports/analysis/suspects.hpp"
#include "reports/analysis/work_shares.hpp"
#include "reports/analysis/wrong_instructions.hpp"

namespace rigcheck {
namespace {

// What one event says about cores.
struct Sighting {
  std::vector<int> cores;  // any of which could have caused it
  std::optional<Kind> workload;
  std::optional<int> node;  // if only its cores use that memory
  bool made_by_a_core = false;
};

struct Candidate {
  int core = 0;
  std::size_t hits = 0;
  std::size_t events = 0;
  double share = 0;
  double chance = 1;
};

// The same bit is wrong at the same place in several vectors in a row.
bool looks_like_a_register(const Faults& event) {
  constexpr Bytes kNarrowestVector = 16;
  constexpr Bytes kCacheLine = 64;
  constexpr Bytes kStoredTogether = 512;
  std::map<std::tuple<std::uint64_t, std::uint64_t, int>, std::set<std::uint64_t>> runs;
  for (const Fault* fault : event) {
    if (fault->finder && fault->virtual_address() && fault->value && std::has_single_bit(fault->value->mask())) {
      const std::uint64_t address = fault->virtual_address()->value;
      runs[{address / kStoredTogether, fault->value->mask(), fault->finder->worker}].insert(address);
    }
  }
  return std::ranges::any_of(runs, [&](const auto& run) {
    const std::uint64_t first = *run.second.begin();
    return runs.size() < event.size() / 2 && run.second.size() >= threshold::kRegisterWords &&
           *run.second.rbegin() - first >= kCacheLine &&
           std::ranges::all_of(run.second, [&](std::uint64_t at) { return (at - first) % kNarrowestVector == 0; });
  });
}

// The node, if the error is in memory that a worker on that node is bound to.
std::optional<int> local_node(const Report& report, const Fault& fault) {
  const Task* task = task_of(fault, report.start.plan);
  const Cpu* cpu = report.start.machine.topology.cpu(fault.cpu.value_or(-1));
  const bool local = fault.virtual_address() && task != nullptr && task->memory_nodes.size() == 1 && cpu != nullptr &&
                     cpu->numa_node == fault.numa_node;
  return local ? fault.numa_node : std::nullopt;
}

// A worker with bad memory takes its errors to whichever core it is on. So until it moves, they count once.
Faults once_for_each_stay(const Report& report, Faults faults) {
  std::set<std::tuple<int, int, double>> stays;
  take_if(faults, [&](const Fault& fault) {
    if (task_of(fault, report.start.plan) == nullptr || points_to(fault) != Component::kRam) {
      return false;
    }
    const Seconds dwell = report.start.plan.stages[*fault.stage].shape.dwell;
    return !stays.emplace(*fault.stage, fault.finder->worker, std::floor(fault.stage_time / dwell)).second;
  });
  return faults;
}

std::vector<Sighting> sightings_of(const Report& report, const Faults& faults) {
  const Faults counting = once_for_each_stay(report, faults);
  const std::set<const Fault*> counts(counting.begin(), counting.end());
  std::vector<Sighting> sightings;
  for (const Faults& event : events_of(faults)) {
    const Sighting sighting{
        .cores = cores_of(report, event),
        .workload = shared_by(
            event,
            [](const Fault& fault) { return fault.finder ? std::optional(fault.finder->workload) : std::nullopt; }),
        .node = shared_by(event, [&](const Fault& fault) { return local_node(report, fault); }),
        .made_by_a_core = looks_like_a_register(event) || std::ranges::any_of(event, [](const Fault* fault) {
                            return points_to(*fault) == Component::kCpu;
                          })};
    if (!sighting.cores.empty() && (sighting.made_by_a_core || std::ranges::any_of(event, [&](const Fault* fault) {
                                      return counts.contains(fault);
                                    }))) {
      sightings.push_back(sighting);
    }
  }
  return sightings;
}

class Weigher {
 public:
  explicit Weigher(const Report& report) : report_(report), topology_(report.start.machine.topology) {}

  Candidate weigh(int core, const std::vector<Sighting>& sightings) {
    const Cpu& home = *std::ranges::find(topology_.cpus, core, &Cpu::core);
    Candidate candidate{.core = core};
    for (const Sighting& sighting : sightings) {
      const bool hit = contains(sighting.cores, core);
      if (hit || !sighting.node || sighting.node == home.numa_node) {
        ++candidate.events;
        candidate.hits += hit ? 1 : 0;
        candidate.share += std::min(1.0, share(home, sighting.workload, sighting.node.has_value()) *
                                             static_cast<double>(sighting.cores.size()));
      }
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
      known->second = std::max(all > 0 ? own / all : 1, threshold::kLeastCoreShare / topology_.cores);
    }
    return known->second;
  }

  const Report& report_;
  const Topology& topology_;
  std::map<std::optional<Kind>, std::map<int, double>> shares_;
  std::map<std::tuple<int, std::optional<Kind>, bool>, double> known_;
};

Suspect accuse(const Report& report, const Candidate& candidate) {
  Suspect suspect{.component = Component::kCpu,
                  .pattern = FaultPattern::kCore,
                  .confidence = confidence_of(candidate.chance, candidate.hits),
                  .events = candidate.hits,
                  .cpus = cpus_of(report, candidate.core)};
  suspect.numa_node = report.start.machine.topology.cpu(suspect.cpus.front())->numa_node;
  suspect.summary = fmt::format("the core of CPU {}", format_id_list(suspect.cpus));
  suspect.evidence = {fmt::format(
      "{} of {} involve it, where its share of the work would give {:.0f}%; chance would give that {}", candidate.hits,
      counted(candidate.events, "separate event"), 100 * candidate.share, how_often(candidate.chance))};
  return suspect;
}

}  // namespace

std::vector<Suspect> suspect_cores(const Report& report, Faults& faults) {
  std::vector<Suspect> found;
  Weigher weigher(report);
  while (found.size() < threshold::kMostBadCores) {
    const std::vector<Sighting> sightings = sightings_of(report, faults);
    const auto involves = [&](int core, const Fault& fault) { return contains(cores_of(report, {&fault}), core); };
    const bool made_by_a_core = std::ranges::any_of(sightings, &Sighting::made_by_a_core);
    std::optional<Candidate> best;
    std::vector<Candidate> in_every_error;
    for (const int core : cores_of(report, faults)) {
      const Candidate candidate = weigher.weigh(core, sightings);
      best = !best || candidate.chance < best->chance ? candidate : best;
      if (made_by_a_core && std::ranges::all_of(faults, [&](const Fault* fault) {
            return involves(core, *fault) || cores_of(report, {fault}).empty();
          })) {
        in_every_error.push_back(candidate);
      }
    }
    // Errors of a sort that only a core makes point to the one that they share, even when they are few.
    if (in_every_error.size() == 1) {
      best = in_every_error.front();
    } else if (!best || best->chance > threshold::kCoreChance || best->hits < threshold::kCoreEvents ||
               !is_share_of(best->hits, best->events, threshold::kCoreShareOfEvents)) {
      break;
    }
    found.push_back(accuse(report, *best));
    name_instructions(take_if(faults, [&](const Fault& fault) { return involves(best->core, fault); }), found.back());
  }
  return found;
}

}  // namespace rigcheck
