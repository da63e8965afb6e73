#pragma once

#include <string>
#include <vector>

#include "common/events.hpp"
#include "probes/system_root.hpp"

namespace rigcheck {

struct Gpu {
  GpuId id;
  std::string name;
  Bytes memory_bytes = 0;
  std::vector<int> nearest_cpus;  // empty if the firmware does not say
};

// The cards that CUDA offers, or why it offers none.
struct GpuSurvey {
  std::vector<Gpu> gpus;
  std::string problem;      // with what to do about it
  bool has_driver = false;  // a driver that loads but fails shows a card even where sysfs does not, as under WSL
  bool hidden = false;      // by CUDA_VISIBLE_DEVICES
  std::vector<std::string> cards_on_bus;  // PCI addresses, whether or not a driver runs them
  bool restricted = false;                // CUDA_VISIBLE_DEVICES chooses among them
};

// NVIDIA display and compute devices in sysfs.
std::vector<std::string> nvidia_cards(const SystemRoot& root);

std::vector<int> cpus_nearest(const SystemRoot& root, const std::string& pci_address);

}  // namespace rigcheck
