#pragma once

#include <string>
#include <vector>

#include "probes/dimms.hpp"
#include "probes/gpus.hpp"
#include "probes/limits.hpp"
#include "probes/pcie.hpp"
#include "probes/topology.hpp"

namespace rigcheck {

// Which machine this is, and in which boot.
struct Identity {
  std::string host;
  std::string boot_id;
  std::vector<std::uint32_t> marks;  // short digests of the machine id and network addresses, which outlast a boot

  // Live systems share a host name and get a new machine id at each boot, so any one mark will do, with the name.
  [[nodiscard]] bool same_machine(const Identity& other) const;
};
Identity read_identity(const SystemRoot& root);

// What the machine is: a plain value, read once.
struct Machine {
  Identity identity;
  std::string kernel;
  std::optional<Hex> microcode;
  std::string nvidia_driver;
  Topology topology;
  MemoryLimits memory;
  LoaderLimits limits;
  std::optional<double> cpu_quota;  // in CPUs
  Firmware firmware;
  std::vector<PcieLink> pcie;
  GpuSurvey gpu;
  std::vector<std::string> root_would_add;
};

// `survey` is CUDA's view of the cards, which has to come from another process.
Machine probe_machine(const SystemRoot& root, Topology topology, GpuSurvey survey);

}  // namespace rigcheck
