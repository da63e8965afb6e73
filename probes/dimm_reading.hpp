#pragma once

#include <span>

#include "probes/dimms.hpp"
#include "probes/spd.hpp"

namespace rigcheck {

// Fills in our reading of each module: its socket and channel, and its speeds with the firmware's quirks undone.
void interpret(std::vector<Dimm>& dimms, std::span<const Spd> spds = {});

// The speed of the slowest module, which is the speed of them all.
std::optional<int> running_speed(std::span<const Dimm> dimms);
std::optional<int> rated_speed(std::span<const Dimm> dimms);

}  // namespace rigcheck
