#pragma once

#include "common/json.hpp"
#include "probes/machine.hpp"

namespace rigcheck {

RIGCHECK_JSON(Cpu, id, core, package, l3, numa_node, kind)
RIGCHECK_JSON(NumaNode, id, size_bytes, available_bytes)
RIGCHECK_JSON(Topology, cpu_model, packages, numa_nodes, cores, pus, cpus, nodes)
RIGCHECK_JSON(MemoryLimits, total_bytes, available_bytes, cgroup_limit_bytes)
RIGCHECK_JSON(Dimm, locator, bank_locator, size_bytes, type, manufacturer, part_number, rank, speed_mts,
              configured_speed_mts)
RIGCHECK_JSON(DimmTable, dimms, slots_total, unknown_because)
RIGCHECK_JSON(Gpu, id, name, memory_bytes, nearest_cpus)
RIGCHECK_JSON(GpuSurvey, gpus, problem, has_driver, hidden, cards_on_bus, restricted)
RIGCHECK_JSON(Machine, host, kernel, boot_id, topology, memory, ram, gpu)

}  // namespace rigcheck
