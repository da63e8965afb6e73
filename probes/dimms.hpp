#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "probes/system_root.hpp"

namespace rigcheck {

// A fitted module, as the firmware states it.
struct Dimm {
  std::optional<std::string> locator;
  std::optional<std::string> bank_locator;
  std::optional<Bytes> size_bytes;
  std::optional<std::string> type;
  std::optional<std::string> manufacturer;
  std::optional<std::string> part_number;
  std::optional<int> rank;
  std::optional<int> speed_mts;
  std::optional<int> configured_speed_mts;
};

struct DimmTable {
  std::vector<Dimm> dimms;
  std::optional<int> slots_total;
  std::string unknown_because;  // when the firmware's table could not be read
};

// From the firmware's table with root, and from udev's copy of it without.
DimmTable read_dimms(const SystemRoot& root);

// From a `dmidecode --dump-bin` file. Throws InputError.
DimmTable read_dimm_dump(const Path& file);

// Firmware text without its padding; unknown if it is one of the usual placeholders.
std::optional<std::string> firmware_text(std::string_view text);

}  // namespace rigcheck
