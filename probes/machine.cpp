#include "probes/machine.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/digest.hpp"
#include "common/regex.hpp"
#include "common/text.hpp"

namespace rigcheck {

bool Identity::same_machine(const Identity& other) const {
  return host == other.host && (marks == other.marks || std::ranges::find_first_of(marks, other.marks) != marks.end());
}

Identity read_identity(const SystemRoot& root) {
  Identity identity{.host = root.text("/proc/sys/kernel/hostname"),
                    .boot_id = root.text("/proc/sys/kernel/random/boot_id")};
  const auto mark = [&](const Path& file) {
    if (const std::string text = root.text(file); !text.empty()) {
      identity.marks.push_back(static_cast<std::uint32_t>(digest(text)));
    }
  };
  mark("/etc/machine-id");
  for (const std::string& name : root.list("/sys/class/net")) {
    if (!root.list(Path("/sys/class/net") / name / "device").empty()) {
      mark(Path("/sys/class/net") / name / "address");
    }
  }
  return identity;
}

Machine probe_machine(const SystemRoot& root, Topology topology, GpuSurvey survey) {
  MemoryLimits memory = read_memory_limits(root);
  Bytes on_usable_nodes = 0;
  for (NumaNode& node : topology.nodes) {
    node.available_bytes = node_available(root, node.id).value_or(node.size_bytes);
    on_usable_nodes += node.available_bytes;
  }
  if (!topology.nodes.empty()) {
    memory.available_bytes = std::min(memory.available_bytes, on_usable_nodes);
  }
  survey.cards_on_bus = nvidia_cards(root);
  for (Gpu& gpu : survey.gpus) {
    gpu.nearest_cpus = cpus_nearest(root, gpu.id.pci_address);
  }
  Machine machine{.identity = read_identity(root),
                  .kernel = root.text("/proc/sys/kernel/osrelease"),
                  .nvidia_driver = root.text("/sys/module/nvidia/version"),
                  .topology = std::move(topology),
                  .memory = memory,
                  .limits = read_loader_limits(root),
                  .cpu_quota = read_cpu_quota(root),
                  .firmware = read_firmware(root),
                  .pcie = read_pcie(root),
                  .gpu = std::move(survey)};
  const std::string first_cpu = read_file(root.at("/proc/cpuinfo"), kPageSize).value_or("");
  if (const auto revision = to_number<std::uint32_t>(Regex(R"(microcode\s*: 0x(\w+))").group(first_cpu), 16);
      revision > 1U && revision != UINT32_MAX) {
    machine.microcode = Hex{*revision};  // a hypervisor gives 1 or all ones
  }
  if (geteuid() != 0) {
    machine.root_would_add = {"physical addresses of errors", "machine checks from the kernel's log", "package power"};
    if (!machine.firmware.slots_total) {
      machine.root_would_add.emplace_back("the DIMMs");
    }
  }
  return machine;
}

}  // namespace rigcheck
