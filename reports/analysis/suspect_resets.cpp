// The machine went down.
#include <fmt/format.h>

#include "reports/analysis/suspects.hpp"

namespace rigcheck {
namespace {

void blame_lone_core(const Report& report, std::size_t index, Suspect& suspect) {
  const Stage& stage = report.start.plan.stages[index];
  const int id = stage.cpu_at(stage.tasks.front(), time_of_reset(report, index));
  const Cpu* cpu = report.start.machine.topology.cpu(id);
  suspect.component = Component::kCpu;
  suspect.cpus = cpu == nullptr ? std::vector{id} : cpus_of(report, cpu->core);
  suspect.summary = fmt::format("CPU {}, which ran alone when the machine went down", id);
}

}  // namespace

std::vector<Suspect> suspect_resets(const Report& report, Faults& faults) {
  const Faults resets = take_if(faults, [](const Fault& fault) { return fault.kind == FaultKind::kReset; });
  if (resets.empty()) {
    return {};
  }
  const Fault& last = *resets.back();
  const std::size_t events = events_of(resets).size();
  Suspect suspect{.component = Component::kPower,
                  .pattern = FaultPattern::kReset,
                  .summary = "the power supply, or whatever else took the machine down",
                  .confidence = std::min(confidence_of(events), Confidence::kMedium),
                  .events = events,
                  .evidence = {last.detail}};
  const Series* heat = report.series({}, "cpu_temperature_c");
  const std::size_t stage = last.stage.value_or(0);
  if (last.component != Component::kUnknown) {
    suspect.component = last.component;
    suspect.summary =
        fmt::format("the part that the kernel's log names ({}), which took the machine down", name_of(last.component));
    suspect.confidence = Confidence::kMedium;
  } else if (heat != nullptr && heat->last() >= threshold::kShutdownTemperature) {
    suspect.component = Component::kThermal;
    suspect.summary = "the cooling, since the machine went down while very hot";
  } else if (stage < report.stages.size() && report.start.plan.stages[stage].shape.kind == ShapeKind::kOneCore) {
    blame_lone_core(report, stage, suspect);
  }
  return {suspect};
}

}  // namespace rigcheck
