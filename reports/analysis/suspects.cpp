#include "reports/analysis/suspects.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/text.hpp"

namespace rigcheck {
namespace {

std::vector<Suspect> suspect_resets(const Report& report, Faults& faults) {
  const Faults resets = take_if(faults, [](const Fault& fault) { return fault.kind == FaultKind::kReset; });
  if (resets.empty()) {
    return {};
  }
  Suspect suspect{.component = "power",
                  .pattern = "reset",
                  .summary = "the power supply, or whatever else took the machine down",
                  .confidence = std::min(confidence_of(resets.size()), Confidence::kMedium),
                  .events = resets.size(),
                  .evidence = {resets.back()->detail}};
  const Series* heat = report.series({}, "cpu_temperature_c");
  const std::size_t stage = resets.back()->stage.value_or(0);
  if (!resets.back()->component.empty()) {
    suspect.component = resets.back()->component;
    suspect.summary =
        fmt::format("the part that the kernel's log names ({}), which took the machine down", suspect.component);
    suspect.confidence = Confidence::kMedium;
  } else if (heat != nullptr && heat->last() >= 100) {
    suspect.component = "thermal";
    suspect.summary = "the cooling, since the machine went down while very hot";
  } else if (stage < report.stages.size() && report.start.plan.stages[stage].shape.kind == ShapeKind::kOneCore) {
    const Stage& planned = report.start.plan.stages[stage];
    suspect.component = "cpu";
    suspect.cpus = {planned.cpu_at(planned.tasks.front(), report.stages[stage].seconds)};
    suspect.summary = fmt::format("CPU {}, which ran alone when the machine went down", suspect.cpus.front());
  }
  return {suspect};
}

std::vector<Suspect> suspect_storage(const Report& /*report*/, Faults& faults) {
  const Faults reads = take_if(faults, [](const Fault& fault) { return fault.step == "disk"; });
  if (reads.empty()) {
    return {};
  }
  return {{.component = "storage",
           .pattern = "disk",
           .summary = "the disk that holds the data set",
           .confidence = confidence_of(independent(reads, 1s).size()),
           .events = reads.size(),
           .evidence = {fmt::format("{} from the disk gave other bytes than before, such as of {}",
                                    counted(reads.size(), "read"), reads.front()->file)}}};
}

// What is left has no address and no core in common.
std::vector<Suspect> suspect_the_rest(const Report& report, Faults& faults) {
  const Faults events = first_of_bursts(std::exchange(faults, {}), kBurst);
  if (events.empty()) {
    return {};
  }
  const auto cores = cores_of(report, events);
  const auto in_cache = std::ranges::count_if(events, [](const Fault* fault) {
    return fault->kind == FaultKind::kMachineCheck ||
           (fault->kind == FaultKind::kMiscompare && fault->workload == Kind::kCpu);
  });
  Suspect suspect{.component = "unknown",
                  .pattern = "crashes",
                  .summary = "the RAM or the processor",
                  .events = events.size(),
                  .evidence = {fmt::format("{} on {}, with no address to go by", counted(events.size(), "error"),
                                           counted(cores.size(), "physical core"))}};
  if (2 * in_cache > std::ssize(events)) {
    suspect.component = "cpu";
    suspect.pattern = "all-cores";
    suspect.summary = cores.size() > 1 ? "the processor as a whole: its voltage, clocks or cooling"
                                       : "the processor; too few errors to name a core";
    suspect.confidence = std::min(confidence_of(events.size()), Confidence::kMedium);
  }
  return {suspect};
}

}  // namespace

std::vector<int> cores_of(const Report& report, const Faults& faults) {
  std::vector<int> cores;
  for (const Fault* fault : faults) {
    for (const auto& id : {fault->cpu, fault->writer_cpu}) {
      if (const Cpu* cpu = report.start.machine.topology.cpu(id.value_or(-1));
          cpu != nullptr && !contains(cores, cpu->core)) {
        cores.push_back(cpu->core);
      }
    }
  }
  return cores;
}

std::vector<Suspect> find_suspects(const Report& report) {
  Faults faults = all_errors(report);
  std::vector<Suspect> suspects;
  for (const auto explain : {suspect_resets, suspect_devices, suspect_storage, suspect_cells, suspect_cores,
                             suspect_ram, suspect_the_rest}) {
    std::ranges::move(explain(report, faults), std::back_inserter(suspects));
  }
  const auto rank = [](const Suspect& suspect) {
    return std::tuple(suspect.confidence, suspect.pattern != "reset", suspect.events);
  };
  std::ranges::stable_sort(suspects, std::greater(), rank);

  // When errors come is the better lead if where they come says little. Otherwise it adds to the first suspect.
  for (const Suspect& condition : suspect_conditions(report, all_errors(report))) {
    Suspect& first = suspects.front();
    if (contains(name_list("scattered", "transient", "crashes", "all-cores"), first.pattern)) {
      suspects.insert(suspects.begin(), condition);
    } else {
      first.evidence.push_back(condition.evidence.front());
      suspects.push_back(condition);
    }
  }
  suspects.resize(std::min<std::size_t>(suspects.size(), 8));
  for (Suspect& suspect : suspects) {
    add_next_steps(report, suspect);
  }
  return suspects;
}

}  // namespace rigcheck
