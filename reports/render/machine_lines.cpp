#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/text.hpp"
#include "reports/render/sections.hpp"

namespace rigcheck {
namespace {

std::string module_text(const Dimm& dimm) {
  std::string text = fmt::format("{} {}{} {}", dimm.size_bytes ? format_bytes(*dimm.size_bytes) : "unknown size",
                                 dimm.type.value_or("RAM"), dimm.ecc == true ? " ECC" : "",
                                 dimm.part_number.value_or("(no part number)"));
  text += dimm.rank ? ", " + counted(*dimm.rank, "rank") : "";
  text += dimm.running_mts ? fmt::format(", at {} MT/s", *dimm.running_mts) : ", speed unknown";
  if (dimm.configured_speed_mts && std::abs(*dimm.configured_speed_mts - dimm.running_mts.value_or(0)) > 3) {
    text += fmt::format(" (the firmware says {})", *dimm.configured_speed_mts);
  }
  text += dimm.rated_mts ? fmt::format(", rated {}", *dimm.rated_mts) : "";
  return text + (dimm.serial_number ? ", serial " + *dimm.serial_number : "");
}

void add_dimms(Lines& lines, const Firmware& firmware) {
  if (firmware.slots_total) {
    std::set<std::string> channels;
    for (const Dimm& dimm : firmware.dimms) {
      channels.insert(dimm.channel ? dimm.socket.value_or("") + *dimm.channel : "");
    }
    lines.push_back(
        fmt::format("DIMMs: {} in {}{}", firmware.dimms.size(), counted(*firmware.slots_total, "slot"),
                    channels.empty() || channels.contains("") ? "" : ", on " + counted(channels.size(), "channel")));
  } else if (!firmware.unknown_because.empty()) {
    lines.push_back("DIMMs: unknown, " + firmware.unknown_because);
  }
  std::map<std::string, Lines> slots;
  for (const Dimm& dimm : firmware.dimms) {
    slots[module_text(dimm)].push_back(dimm.slot());
  }
  for (const auto& [module, names] : slots) {
    lines.push_back(fmt::format("  {}: {}", join(names), module));
  }
}

std::string processor_text(const Machine& machine) {
  const Topology& topology = machine.topology;
  return fmt::format(
      "{}: {}, {}, {}{}, {}{}{}", topology.cpu_model.empty() ? "Processor" : topology.cpu_model,
      counted(topology.packages, "package"), counted(topology.numa_nodes, "NUMA node"), counted(topology.cores, "core"),
      topology.cpu_kinds > 1 ? fmt::format(" of {} kinds", topology.cpu_kinds) : "", counted(topology.pus, "CPU"),
      topology.l3_domains > 1 ? ", " + counted(topology.l3_domains, "L3 domain") : "",
      machine.microcode ? fmt::format(", microcode {:#x}", machine.microcode->value) : "");
}

std::string speed_and_width(std::optional<double> speed, std::optional<int> width) {
  return fmt::format("{} x{}", speed ? fmt::format("{} GT/s", *speed) : "unknown speed", width.value_or(0));
}

}  // namespace

Lines machine_lines(const Machine& machine) {
  Lines first;
  if (!machine.identity.host.empty()) {
    first.push_back(fmt::format("{}, Linux {}", machine.identity.host, machine.kernel));
  }
  if (const Mainboard& board = machine.firmware.board; board.name || board.bios_version) {
    first.emplace_back(trim(fmt::format("{} {}", board.vendor.value_or(""), board.name.value_or("unknown board"))));
    first.push_back(
        fmt::format("BIOS {} of {}", board.bios_version.value_or("unknown"), board.bios_date.value_or("unknown date")));
  }
  Lines lines = first.empty() ? first : Lines{join(first)};
  if (machine.topology.pus > 0) {
    lines.push_back(processor_text(machine));
  }
  if (const MemoryLimits& memory = machine.memory; memory.total_bytes > 0) {
    lines.push_back(
        fmt::format("RAM: {}, {} available{}", format_bytes(memory.total_bytes), format_bytes(memory.available_bytes),
                    memory.cgroup_limit_bytes ? ", cgroup limit " + format_bytes(*memory.cgroup_limit_bytes) : ""));
  }
  add_dimms(lines, machine.firmware);
  std::map<std::string, std::pair<std::vector<int>, Lines>> models;
  for (const Gpu& gpu : machine.gpu.gpus) {
    auto& [indexes, addresses] = models[fmt::format("{}, {}", gpu.name, format_bytes(gpu.memory_bytes))];
    indexes.push_back(gpu.id.index);
    addresses.push_back(gpu.id.pci_address);
  }
  for (const auto& [model, cards] : models) {
    lines.push_back(fmt::format("GPU {}: {}, at {}{}", format_id_list(cards.first), model, join(cards.second),
                                machine.nvidia_driver.empty() ? "" : ", driver " + machine.nvidia_driver));
  }
  if (machine.gpu.gpus.empty() && !machine.gpu.cards_on_bus.empty()) {
    lines.push_back(fmt::format("GPU at {}: {}", join(machine.gpu.cards_on_bus),
                                machine.gpu.problem.empty() ? "not used" : machine.gpu.problem));
  }
  return lines;
}

// A port is shown with the device below it, and a device's other functions share its link.
Lines link_lines(const Machine& machine) {
  Lines lines;
  for (const PcieLink& link : machine.pcie) {
    const auto port = std::ranges::find(machine.pcie, link.port, &PcieLink::address);
    if (link.width == 0 || std::ranges::count(machine.pcie, link.address, &PcieLink::port) > 0 ||
        (port != machine.pcie.end() && !link.address.ends_with(".0"))) {
      continue;
    }
    lines.push_back(fmt::format(
        "{} [{}]{}: {}; it can do {}{}", link.address, link.id, link.is_gpu ? " GPU" : "",
        speed_and_width(link.speed_gts, link.width), speed_and_width(link.max_speed_gts, link.max_width),
        port == machine.pcie.end() ? "" : ", and its port " + speed_and_width(port->max_speed_gts, port->max_width)));
  }
  return lines;
}

Lines limit_lines(const Machine& machine) {
  if (machine.memory.total_bytes == 0) {
    return {};
  }
  const LoaderLimits& limits = machine.limits;
  const auto text = [](std::optional<std::uint64_t> limit) { return limit ? std::to_string(*limit) : "unlimited"; };
  return {fmt::format("/dev/shm {}, open files {}, processes {}",
                      limits.shm_bytes ? format_bytes(*limits.shm_bytes) : "unknown", text(limits.open_files),
                      text(limits.processes))};
}

}  // namespace rigcheck
