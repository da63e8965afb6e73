#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/system_root.hpp"

namespace rigcheck {

// What a DDR4 or DDR5 module says of itself.
struct Spd {
  int generation = 0;
  std::string part_number;
  int jedec_mts = 0;
  int rated_mts = 0;  // of its fastest XMP or EXPO profile, if it has any
};

// Nothing if the file is not a whole SPD image.
std::optional<Spd> read_spd(const Path& file);

// Those that the kernel's ee1004 and spd5118 drivers expose.
std::vector<Spd> read_spds(const SystemRoot& root);

}  // namespace rigcheck
