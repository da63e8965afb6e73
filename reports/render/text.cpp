#include "reports/render/text.hpp"

#include <fmt/format.h>

#include "common/text.hpp"
#include "reports/render/wording.hpp"

namespace rigcheck {
namespace {

constexpr std::size_t kShown = 5;

using Lines = std::vector<std::string>;

// Every line of a report passes through here, so nothing from a file or the firmware can drive the terminal.
std::string section(std::string_view title, const Lines& lines) {
  std::string text = lines.empty() ? "" : fmt::format("\n{}\n", title);
  for (const std::string& line : lines) {
    text += fmt::format("  {}\n", printable(line));
  }
  return text;
}

Lines first_few(Lines lines, std::uint64_t total) {
  lines.resize(std::min(lines.size(), kShown));
  if (total > lines.size()) {
    lines.push_back(fmt::format("... and {} more (see report.json)", total - lines.size()));
  }
  return lines;
}

std::string headline(const Report& report) {
  const Plan& plan = report.start.plan;
  const std::string run = printable(fmt::format("profile {}, seed {}", plan.profile, plan.seed));
  const std::string time = format_duration(report.seconds());
  if (report.verdict() == Verdict::kInconclusive) {
    return fmt::format("INCONCLUSIVE: no errors, but the test did not run as planned ({})\n", run);
  }
  if (report.verdict() == Verdict::kFail) {
    return fmt::format("FAIL: {} in {} of load ({})\n", counted(report.error_count, "hardware error"), time, run);
  }
  return fmt::format("PASS: no errors in {} of verified load ({})\n", time, run);
}

template <class Place>
void add_tally(Lines& lines, std::string_view label, const std::map<Place, std::uint64_t>& counts) {
  Lines parts;
  for (const auto& [place, count] : counts) {
    parts.push_back(fmt::format("{} ({})", place, count));
  }
  if (!parts.empty()) {
    lines.push_back(fmt::format("{:<14}{}", label, join(parts)));
  }
}

Lines error_lines(const Report& report) {
  Lines lines;
  add_tally(lines, "by workload", report.tallies.by_workload);
  add_tally(lines, "by CPU", report.tallies.by_cpu);
  add_tally(lines, "by NUMA node", report.tallies.by_numa_node);
  add_tally(lines, "by GPU", report.tallies.by_gpu);
  Lines listed;
  for (const Fault& fault : std::span(report.errors).first(std::min(report.errors.size(), kShown))) {
    listed.push_back(fmt::format("at {:.1f} s, {}", fault.time - report.start.time, describe(fault)));
  }
  std::ranges::move(first_few(listed, report.error_count), std::back_inserter(lines));
  return lines;
}

Lines work_lines(const Report& report) {
  Bytes tested = 0;
  for (const Stage& stage : report.start.plan.stages) {
    tested = std::max(tested, stage.tested_bytes);
  }
  Lines lines;
  for (const auto& [kind, totals] : report.workloads) {
    lines.push_back(fmt::format("{:<8}{} ({}){}", name_of(kind), describe(totals.work),
                                describe(totals.work, totals.seconds),
                                kind == Kind::kMemory ? " over " + format_bytes(tested) : ""));
  }
  return lines;
}

Lines telemetry_lines(const Report& report) {
  constexpr std::array<std::pair<const char*, std::string_view>, 5> kPeaks{{{"temperature_c", "{:.0f} C"},
                                                                            {"power_w", "{:.0f} W"},
                                                                            {"sm_clock_mhz", "{:.0f} MHz"},
                                                                            {"pcie_generation", "PCIe Gen{:.0f}"},
                                                                            {"pcie_width", "x{:.0f}"}}};
  Lines lines;
  for (const GpuTelemetry& card : report.telemetry) {
    Lines facts;
    for (const auto& [name, form] : kPeaks) {
      if (const auto range = card.ranges.find(name); range != card.ranges.end()) {
        facts.push_back(fmt::format(fmt::runtime(form), range->second.most));
      }
    }
    const auto reasons = clock_reason_names(card.clock_reasons);
    lines.push_back(fmt::format("GPU {}: {}{}", card.gpu.index, join(facts),
                                reasons.empty() ? "" : "; held back by " + join(reasons)));
  }
  return lines;
}

std::string dimm_line(const Dimm& dimm) {
  return fmt::format(
      "{}{}: {} {} {}, configured {}", dimm.locator.value_or("unnamed slot"),
      dimm.bank_locator ? " (" + *dimm.bank_locator + ")" : "",
      dimm.size_bytes ? format_bytes(*dimm.size_bytes) : "unknown size", dimm.type.value_or("RAM"),
      dimm.part_number.value_or("(no part number)"),
      dimm.configured_speed_mts ? fmt::format("at {} MT/s", *dimm.configured_speed_mts) : "speed unknown");
}

Lines machine_lines(const Machine& machine) {
  Lines lines;
  if (!machine.host.empty()) {
    lines.push_back(fmt::format("{}, Linux {}", machine.host, machine.kernel));
  }
  if (const Topology& topology = machine.topology; topology.pus > 0) {
    lines.push_back(fmt::format("{}: {}, {}, {}, {}", topology.cpu_model.empty() ? "Processor" : topology.cpu_model,
                                counted(topology.packages, "package"), counted(topology.numa_nodes, "NUMA node"),
                                counted(topology.cores, "core"), counted(topology.pus, "CPU")));
  }
  if (const MemoryLimits& memory = machine.memory; memory.total_bytes > 0) {
    lines.push_back(
        fmt::format("RAM: {}, {} available{}", format_bytes(memory.total_bytes), format_bytes(memory.available_bytes),
                    memory.cgroup_limit_bytes ? ", cgroup limit " + format_bytes(*memory.cgroup_limit_bytes) : ""));
  }
  if (machine.ram.slots_total) {
    lines.push_back(
        fmt::format("DIMMs: {} in {}", machine.ram.dimms.size(), counted(*machine.ram.slots_total, "slot")));
  } else if (!machine.ram.unknown_because.empty()) {
    lines.push_back("DIMMs: unknown, " + machine.ram.unknown_because);
  }
  for (const Dimm& dimm : machine.ram.dimms) {
    lines.push_back("  " + dimm_line(dimm));
  }
  for (const Gpu& gpu : machine.gpu.gpus) {
    lines.push_back(fmt::format("GPU {}: {}, {}, at {}", gpu.id.index, gpu.name, format_bytes(gpu.memory_bytes),
                                gpu.id.pci_address));
  }
  if (machine.gpu.gpus.empty() && !machine.gpu.cards_on_bus.empty()) {
    lines.push_back(fmt::format("GPU at {}: {}", join(machine.gpu.cards_on_bus),
                                machine.gpu.problem.empty() ? "not used" : machine.gpu.problem));
  }
  return lines;
}

}  // namespace

std::string machine_text(const Machine& machine) { return section("Machine", machine_lines(machine)).erase(0, 1); }

std::string report_text(const Report& report) {
  Lines not_tested;
  for (const NotTested& item : report.not_tested) {
    not_tested.push_back(fmt::format("{}: {}", item.what, item.why));
  }
  Lines notes;
  for (const Note& note : report.notes) {
    notes.push_back(
        fmt::format("{}: {}{}", note.message, note.count, note.example.empty() ? "" : ", such as " + note.example));
  }
  return headline(report) + section("Errors", error_lines(report)) +
         section("Not as planned", first_few(report.shortfalls, report.shortfalls.size())) +
         section("Verified", work_lines(report)) + section("GPU peaks", telemetry_lines(report)) +
         section("Machine", machine_lines(report.start.machine)) + section("Not tested", not_tested) +
         section("Notes", notes);
}

std::string progress_text(const Plan& plan, const Progress& progress, std::uint64_t errors) {
  const Stage& stage = plan.stages[progress.stage];
  const std::string where = printable(fmt::format("[{}/{} {}]", progress.stage + 1, plan.stages.size(), stage.name));
  if (progress.seconds == Seconds{}) {
    return fmt::format("{} preparing {} for {}", where, format_bytes(stage.needed_bytes),
                       counted(stage.tasks.size(), "worker"));
  }
  Seconds left = -progress.seconds;
  for (const Stage& later : std::span(plan.stages).subspan(progress.stage)) {
    left += later.duration;
  }
  std::string line =
      fmt::format("{} {} left, {}", where, format_duration(std::max(left, Seconds{})), counted(errors, "error"));
  for (const auto& [workload, tests] : progress.work) {
    Work sum;
    for (const auto& [test, work] : tests) {
      sum += work;
    }
    line += fmt::format(" | {} {}", workload, describe(sum, progress.seconds));
  }
  return line;
}

}  // namespace rigcheck
