#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/system_root.hpp"

namespace rigcheck {

// One end of a PCI Express link.
struct PcieLink {
  std::string address;
  std::string id;  // vendor:device
  bool is_gpu = false;
  std::optional<double> max_speed_gts;
  std::optional<int> max_width;
  std::optional<double> speed_gts;
  std::optional<int> width;         // 0 for an empty port
  std::optional<std::string> port;  // the address of the other end, above it
};

// Every device that has a link. Without root, configuration space ends before the link registers, and sysfs stands in.
std::vector<PcieLink> read_pcie(const SystemRoot& root);

// From the output of `lspci -xxxx`. Throws InputError.
std::vector<PcieLink> read_pcie_dump(const Path& file);

}  // namespace rigcheck
