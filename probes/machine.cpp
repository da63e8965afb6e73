#include "probes/machine.hpp"

namespace rigcheck {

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
  return {.host = root.text("/proc/sys/kernel/hostname"),
          .kernel = root.text("/proc/sys/kernel/osrelease"),
          .boot_id = root.text("/proc/sys/kernel/random/boot_id"),
          .topology = std::move(topology),
          .memory = memory,
          .ram = read_dimms(root),
          .gpu = std::move(survey)};
}

}  // namespace rigcheck
