#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.hpp"
#include "probes/dimm_reading.hpp"
#include "reports/analysis/comparison.hpp"

namespace rigcheck {
namespace {

std::string tallied(const std::multiset<std::string>& items) {
  std::vector<std::string> parts;
  for (auto item = items.begin(); item != items.end(); item = items.upper_bound(*item)) {
    parts.push_back(fmt::format("{} x {}", items.count(*item), *item));
  }
  return join(parts);
}

std::map<std::string, std::string> setup_of(const Report& report) {
  const Machine& machine = report.start.machine;
  std::multiset<std::string> dimms;
  std::vector<std::string> slots;
  for (const Dimm& dimm : machine.firmware.dimms) {
    dimms.insert(fmt::format("{} {}", format_bytes(dimm.size_bytes.value_or(0)), dimm.part_number.value_or("unknown")));
    slots.push_back(dimm.slot());
  }
  std::multiset<std::string> gpus;
  std::multiset<std::string> limits;
  for (const Gpu& gpu : machine.gpu.gpus) {
    gpus.insert(gpu.name);
    if (const Series* limit = report.series(gpu.id, "power_limit_w")) {
      limits.insert(fmt::format("{:.0f} W", limit->last()));
    }
  }
  const auto speed = running_speed(machine.firmware.dimms);
  const Series* cpu_limit = report.series({}, "cpu_power_limit_w");
  return {{kRamSpeed, speed ? fmt::format("{} MT/s", *speed) : ""},
          {"DIMMs", slots.empty() ? "" : fmt::format("{} in {}", tallied(dimms), join(slots))},
          {"processor", machine.topology.cpu_model},
          {"GPUs", tallied(gpus)},
          {"BIOS", machine.firmware.board.bios_version.value_or("")},
          {"microcode", machine.microcode ? fmt::format("{:#x}", machine.microcode->value) : ""},
          {"kernel", machine.kernel},
          {"NVIDIA driver", machine.nvidia_driver},
          {"GPU power limit", tallied(limits)},
          {"CPU power limit", cpu_limit == nullptr ? "" : fmt::format("{:.0f} W", cpu_limit->last())},
          {"profile", report.start.plan.profile}};
}

}  // namespace

RunSummary summarise(const Report& report) {
  RunSummary run{.host = report.start.machine.identity.host,
                 .verdict = report.verdict(),
                 .ram_mts = running_speed(report.start.machine.firmware.dimms),
                 .error_count = report.error_count,
                 .events = report.event_count,
                 .seconds = report.seconds(),
                 .suspect = report.suspects.empty() ? "" : report.suspects.front().summary,
                 .setup = setup_of(report),
                 .errors_by_workload = report.tallies.by_workload};
  run.likeness = fmt::format("{}/{}/{}/{}", run.setup["processor"], run.setup["GPUs"], run.setup["profile"],
                             report.start.plan.cpus.size());
  for (const auto& [kind, totals] : report.workloads) {
    run.work[kind] = main_amount(kind, totals.work);
    if (run.work[kind] > 0 && run.verdict == Verdict::kPass) {
      run.rates[name_of(kind)] = run.work[kind] / totals.seconds.count();
    }
  }
  for (const Telemetry& source : report.telemetry) {
    if (const Series* heat = report.series(source.gpu, source.gpu ? "temperature_c" : "cpu_temperature_c")) {
      double& peak = run.temperatures[source.gpu ? "GPU" : "CPU"];
      peak = std::max(peak, heat->most());
    }
  }
  return run;
}

}  // namespace rigcheck
