#pragma once

#include <span>

#include "reports/analysis/report.hpp"

namespace rigcheck {

// `telemetry` shows the GPUs' links under load; at idle they slow down by design.
std::vector<Advisory> advise(const Machine& machine, std::span<const Telemetry> telemetry = {});

// Whether the RAM is a kit that would run faster with XMP or EXPO on.
bool profile_is_off(const Machine& machine);

// "the RAM runs at 2133 MT/s and is rated 3200", or as much of that as is known.
std::string ram_speed_text(const Machine& machine);

}  // namespace rigcheck
