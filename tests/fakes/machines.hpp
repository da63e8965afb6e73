// Machines for tests of pure functions.
#pragma once

#include "probes/machine.hpp"

namespace rigcheck {

struct Layout {
  int nodes = 1;
  int cores = 4;  // in each node
  int threads = 1;
  Bytes memory = 32_GiB;  // of each node
};

// Linux's numbering: every core's first thread, then every core's second.
inline Machine make_machine(const Layout& layout) {
  const int cores = layout.nodes * layout.cores;
  Machine machine{
      .identity = {.host = "rig", .boot_id = "first"},
      .topology = {.packages = layout.nodes, .numa_nodes = layout.nodes, .cores = cores, .pus = cores * layout.threads},
      .memory = {.total_bytes = layout.nodes * layout.memory, .available_bytes = layout.nodes * layout.memory}};
  for (int id = 0; id < cores * layout.threads; ++id) {
    const int node = id % cores / layout.cores;
    machine.topology.cpus.push_back(
        {.id = id, .core = id % cores, .package = node, .l3 = id % cores / 8, .numa_node = node});
  }
  for (int node = 0; node < layout.nodes; ++node) {
    machine.topology.nodes.push_back({.id = node, .size_bytes = layout.memory, .available_bytes = layout.memory});
  }
  return machine;
}

}  // namespace rigcheck
