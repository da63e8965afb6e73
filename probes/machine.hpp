#pragma once

#include <string>

#include "probes/dimms.hpp"
#include "probes/gpus.hpp"
#include "probes/limits.hpp"
#include "probes/topology.hpp"

namespace rigcheck {

// What the machine is: a plain value, read once.
struct Machine {
  std::string host;
  std::string kernel;
  std::string boot_id;
  Topology topology;
  MemoryLimits memory;
  DimmTable ram;
  GpuSurvey gpu;
};

// `survey` is CUDA's view of the cards, which has to come from another process.
Machine probe_machine(const SystemRoot& root, Topology topology, GpuSurvey survey);

}  // namespace rigcheck
