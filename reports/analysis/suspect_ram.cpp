// RAM: single cells and rows first, and after the cores have had their turn, whatever else has an address.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <utility>

#include "common/text.hpp"
#include "reports/analysis/statistics.hpp"
#include "reports/analysis/suspects.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kRow = 8_KiB;

bool is_in_ram(const Fault& fault) {
  return fault.component == "ram" || fault.step == "page cache" || (fault.virtual_address && !fault.gpu);
}

std::uint64_t wrong_mask(const Fault& fault) {
  return fault.expected && fault.actual ? fault.expected->value ^ fault.actual->value : 0;
}

// The value that most faults have, and how many have it.
template <class Key>
auto commonest(const Faults& faults, Key key) {
  using Value = std::invoke_result_t<Key, const Fault&>;
  std::map<Value, std::size_t> counts;
  std::pair<Value, std::size_t> best{};
  for (const Fault* fault : faults) {
    if (const Value value = key(*fault); value != Value{} && ++counts[value] > best.second) {
      best = {value, counts[value]};
    }
  }
  return best;
}

std::string on_node(const Report& report, std::optional<int> node) {
  return node && report.start.machine.topology.numa_nodes > 1 ? fmt::format("RAM on node {}", *node) : "RAM";
}

// Only the kernel's EDAC drivers know which module an address is on.
void name_dimm(const Faults& faults, Suspect& suspect) {
  Faults named = faults;
  take_if(named, [](const Fault& fault) { return fault.dimm.empty(); });
  if (const auto [dimm, count] = commonest(named, [](const Fault& fault) { return fault.dimm; });
      4 * count > 3 * named.size()) {
    suspect.dimm = dimm;
    suspect.evidence.push_back(fmt::format("the memory controller names {} in {}", dimm, counted(count, "error")));
  }
}

Suspect spot(const Report& report, const Faults& faults, std::size_t times, bool one_word) {
  const Fault& first = *faults.front();
  const std::size_t cores = cores_of(report, faults).size();
  const auto node = commonest(faults, [](const Fault& fault) { return fault.numa_node; }).first;
  const std::uint64_t mask = commonest(faults, wrong_mask).first;
  // One core's cache could hold on to one address too.
  const bool from_anywhere = cores != 1 || first.component == "ram";
  Suspect suspect{.component = "ram",
                  .pattern = one_word ? "cell" : "row",
                  .summary = fmt::format("{}, the same {} {} times{}", on_node(report, node), one_word ? "cell" : "row",
                                         times, cores == 0 ? "" : ", from " + counted(cores, "core")),
                  .confidence = times >= 3 && from_anywhere ? Confidence::kHigh : Confidence::kMedium,
                  .events = times,
                  .numa_node = node};
  suspect.physical_address = first.physical_address;
  suspect.evidence.push_back(fmt::format(
      "{} {} {:#x}{}", one_word ? "at" : "around", first.physical_address ? "physical address" : "virtual address",
      first.physical_address.value_or(first.virtual_address.value_or(Hex{})).value,
      one_word && std::has_single_bit(mask) ? fmt::format(", bit {}", std::countr_zero(mask)) : ""));
  name_dimm(faults, suspect);
  return suspect;
}

void take_spots(const Report& report, Faults& faults, Bytes unit, std::vector<Suspect>& found) {
  std::map<Cell, Faults> places;
  for (const Fault* fault : faults) {
    if (const auto cell = cell_of(*fault, unit); cell && is_in_ram(*fault)) {
      places[*cell].push_back(fault);
    }
  }
  // Where errors are dense, some share a place by chance.
  Bytes tested = kMemoryBlock;
  for (const Stage& stage : report.start.plan.stages) {
    tested = std::max(tested, stage.tested_bytes);
  }
  const double share = static_cast<double>(unit) / static_cast<double>(tested);
  const Faults starts = first_of_bursts(faults, kBurst);
  const std::set<const Fault*> events(starts.begin(), starts.end());
  std::set<const Fault*> explained;
  for (const auto& [cell, there] : places) {
    // A word is put right when it is reported, so each report of it is news. A burst that runs along a row is not.
    const std::size_t of_one_word = commonest(there, [](const Fault& fault) { return cell_of(fault); }).second;
    const std::size_t times = std::max<std::size_t>(
        of_one_word, std::ranges::count_if(there, [&](const Fault* fault) { return events.contains(fault); }));
    const bool one_word = 2 * of_one_word > there.size();
    if (times >= 2 && (one_word || times >= 3) &&
        chance_of_at_least(times, std::max(times, events.size()), share) / share < 1e-3) {
      found.push_back(spot(report, there, times, one_word));
      explained.insert(there.begin(), there.end());
    }
  }
  take_if(faults, [&](const Fault& fault) { return explained.contains(&fault); });
}

void look_for_node(const Report& report, const Faults& events, Suspect& suspect) {
  const auto [node, count] = commonest(events, [](const Fault& fault) { return fault.numa_node; });
  auto shares = node_shares(report);
  const double chance = shares.size() < 2 ? 1
                                          : static_cast<double>(shares.size()) *
                                                chance_of_at_least(count, events.size(), shares[node.value_or(0)]);
  if (chance < 0.02 && 3 * count >= 2 * events.size()) {
    suspect.pattern = "node";
    suspect.numa_node = node;
    suspect.confidence = std::min(suspect.confidence, confidence_of(chance, count));
    suspect.evidence.push_back(
        fmt::format("{} of {} are on node {}, which had {:.0f}% of the work; chance would give that {}", count,
                    events.size(), node.value_or(0), 100 * shares[node.value_or(0)], how_often(chance)));
  } else if (count == events.size() && (count == 1 || report.start.machine.topology.numa_nodes == 1)) {
    suspect.numa_node = node;
  }
}

}  // namespace

std::vector<Suspect> suspect_cells(const Report& report, Faults& faults) {
  std::vector<Suspect> found;
  take_spots(report, faults, kRow, found);
  take_spots(report, faults, 8, found);
  return found;
}

std::vector<Suspect> suspect_ram(const Report& report, Faults& faults) {
  const Faults located = take_if(faults, is_in_ram);
  const Faults events = independent(located, kBurst);
  if (events.empty()) {
    return {};
  }
  const std::size_t cores = cores_of(report, events).size();
  Suspect suspect{.component = "ram",
                  .pattern = "scattered",
                  .confidence = confidence_of(events.size()),
                  .events = events.size(),
                  .evidence = {fmt::format("{} in memory{}", counted(events.size(), "separate error"),
                                           cores == 0 ? "" : ", seen from " + counted(cores, "core"))}};
  // Sums are worked out in the caches, so many wrong ones point past the RAM. And nothing tells it from a lone core.
  const std::size_t wrong_sums = std::ranges::count_if(faults, [](const Fault* fault) {
    return fault->kind == FaultKind::kMiscompare && fault->workload == Kind::kCpu;
  });
  const bool also_in_cores = wrong_sums >= 2 && 4 * wrong_sums >= events.size();
  if (cores == 1 || also_in_cores) {
    suspect.confidence = std::min(suspect.confidence, Confidence::kMedium);
  } else if (events.front()->component == "ram") {
    suspect.confidence = std::max(suspect.confidence, Confidence::kMedium);
  }
  look_for_node(report, events, suspect);
  name_dimm(located, suspect);

  std::string how = events.size() > 1 ? ", at many addresses" : ", once";
  const auto [mask, on_lane] = commonest(
      events, [](const Fault& fault) { return std::has_single_bit(wrong_mask(fault)) ? wrong_mask(fault) : 0; });
  const auto vanished = std::ranges::count_if(
      events, [](const Fault* fault) { return fault->reread && fault->reread == fault->expected; });
  if (2 * on_lane > events.size() && 64 * chance_of_at_least(on_lane, events.size(), 1.0 / 64) < 1e-3) {
    suspect.pattern = "bit-lane";
    how = fmt::format(", always bit {}: one data line, chip or contact", std::countr_zero(mask));
    suspect.evidence.push_back(
        fmt::format("bit {} is wrong at {} different addresses", std::countr_zero(mask), on_lane));
  } else if (2 * vanished > std::ssize(events)) {
    suspect.pattern = suspect.pattern == "node" ? "node" : "transient";
    how = ", on the way from it: the bus or its timings, and not the cells";
    suspect.evidence.push_back(fmt::format("{} of {} were right when read again", vanished, events.size()));
  }
  suspect.summary = on_node(report, suspect.numa_node) + how;

  // Bad RAM also crashes workers and spoils their inputs.
  if (events.size() >= 3 && faults.size() <= 3 * events.size() && !faults.empty() && !also_in_cores) {
    suspect.evidence.push_back(
        fmt::format("it would also explain {} without an address", counted(faults.size(), "error")));
    faults.clear();
  }
  return {suspect};
}

}  // namespace rigcheck
