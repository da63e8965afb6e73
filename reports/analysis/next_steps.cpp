#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "common/text.hpp"
#include "probes/dimm_reading.hpp"
#include "reports/analysis/advisories.hpp"
#include "reports/analysis/suspects.hpp"

namespace rigcheck {
namespace {

const std::multimap<std::string_view, std::string_view>& steps_by_pattern() {
  constexpr auto kStock =
      "undo any overclock, undervolt or Curve Optimizer setting, update the BIOS, and run `rigcheck run cores`";
  static const std::multimap<std::string_view, std::string_view> steps{
      {"bit-lane", "reseat the modules, then the processor: a poor contact spoils one data line"},
      {"core", kStock},
      {"core", "if that core still fails at stock settings, claim the processor's warranty with report.html"},
      {"all-cores", kStock},

      {"gpu", "undo any overclock, check the card's power cables and cooling, and run `rigcheck run --only gpu`"},
      {"gpu", "move the card to another slot or machine: if the errors follow it, claim its warranty"},
      {"link", "reseat the device, try it without any riser, and set its slot one PCIe generation lower"},
      {"peer",
       "turn off the IOMMU and ACS in the BIOS, or reseat the NVLink bridge; until then train with NCCL_P2P_DISABLE=1"},
      {"disk", "back up the disk, then check it with `sudo smartctl -x` and check its cable"},
      {"hot", "clean and check the fans and the cooler's mounting, and run again with the case open"},
      {"edges",
       "try a stronger power supply, with a cable of its own for each GPU connector; `rigcheck run transients` repeats "
       "this load"},
      {"edges", "as a stopgap, lower the GPUs' power limit (`sudo nvidia-smi -pl`) or the processor's"},
      {"reset", "if the power was cut, or someone reset the machine, disregard this run"},
      {"reset",
       "run `rigcheck run transients`: a reset there points to the power supply, and one in `rigcheck run cores` to "
       "the processor"},
  };
  return steps;
}

// Firmware numbers sockets from 0 or from 1, so they go by their order.
std::vector<std::string> candidates(const Machine& machine, std::optional<int> node) {
  std::set<std::optional<std::string>> sockets;
  std::ranges::transform(machine.firmware.dimms, std::inserter(sockets, sockets.end()), &Dimm::socket);
  const auto cpu = std::ranges::find(machine.topology.cpus, node, &Cpu::numa_node);
  const bool placed = node && cpu != machine.topology.cpus.end() && !sockets.contains(std::nullopt) &&
                      std::ssize(sockets) == machine.topology.packages && cpu->package < machine.topology.packages;
  std::vector<std::string> slots;
  for (const Dimm& dimm : machine.firmware.dimms) {
    if (!placed || dimm.socket == *std::next(sockets.begin(), cpu->package)) {
      slots.push_back(dimm.slot());
    }
  }
  return slots;
}

std::string swap_test(const Suspect& suspect) {
  const auto& slots = suspect.candidate_dimms;
  if (suspect.dimm || slots.size() == 1) {
    return fmt::format(
        "move the module in {} to another slot and run again: if the errors follow it, replace it; if not, it is the "
        "slot or the processor",
        suspect.dimm.value_or(slots.empty() ? "" : slots.front()));
  }
  if (slots.empty()) {
    return "run `rigcheck run memory` with half of the modules taken out, and go on halving the half that fails";
  }
  const std::vector<std::string> half(slots.begin(), slots.begin() + (std::ssize(slots) / 2));
  return fmt::format("the module is one of {}: take out {} and run `rigcheck run memory`; halving finds it in {}",
                     join(slots), join(half), counted(std::bit_width(slots.size() - 1), "run"));
}

std::string speed_step(const Machine& machine) {
  for (const Advisory& advisory : advise(machine)) {
    if (advisory.id == "ram-below-rated-speed" && advisory.next_step.starts_with("if ")) {
      return "run again with the kit's XMP or EXPO profile on, and then at a lower speed; `rigcheck compare` shows "
             "which is clean";
    }
  }
  return "run again with XMP or EXPO off, or the RAM one step slower; `rigcheck compare` shows whether that cured it";
}

void add_ram_steps(const Machine& machine, Suspect& suspect) {
  const bool broken = suspect.pattern == "cell" || suspect.pattern == "row" || suspect.dimm;
  suspect.evidence.push_back(ram_speed_text(machine));
  if (!suspect.dimm) {
    suspect.candidate_dimms = candidates(machine, suspect.numa_node);
  }
  suspect.next_steps.push_back(broken ? swap_test(suspect) : speed_step(machine));
  suspect.next_steps.push_back(broken ? speed_step(machine) : swap_test(suspect));
  if (suspect.physical_address) {
    const Bytes size = suspect.pattern == "cell" ? kPageSize : 2 * kPageSize;
    suspect.next_steps.push_back(
        fmt::format("as a stopgap, keep Linux off it with the boot option `memmap={}K${:#x}` (in /etc/default/grub, "
                    "write the $ as \\\\\\$)",
                    size / 1_KiB, round_down(suspect.physical_address->value, size)));
  }
}

}  // namespace

void add_next_steps(const Report& report, Suspect& suspect) {
  const auto [first, last] = steps_by_pattern().equal_range(suspect.pattern);
  std::for_each(first, last, [&](const auto& step) { suspect.next_steps.emplace_back(step.second); });
  if (suspect.component == "ram") {
    add_ram_steps(report.start.machine, suspect);
  } else if (suspect.component == "unknown") {
    suspect.evidence.push_back(ram_speed_text(report.start.machine));
    suspect.next_steps = {
        speed_step(report.start.machine),
        "run `sudo rigcheck run memory` and `rigcheck run cores`, whose errors have an address or a core"};
  }
  if (suspect.confidence == Confidence::kLow && suspect.pattern != "reset" && !report.start.plan.experiment) {
    suspect.next_steps.insert(suspect.next_steps.begin(),
                              "run `rigcheck diagnose`, which varies the load until the errors show a place");
  } else if (suspect.pattern == "core") {
    suspect.next_steps.push_back(
        contains(suspect.cpus, 0)
            ? fmt::format("as a stopgap, keep programs off it with the boot option isolcpus={}",
                          format_id_list(suspect.cpus))
            : fmt::format("as a stopgap, take it offline with `sudo chcpu -d {}`", format_id_list(suspect.cpus)));
  }
}

}  // namespace rigcheck
