#pragma once

#include <vector>

#include "common/events.hpp"
#include "stress/monitors/monitor_link.hpp"

namespace rigcheck {

// Sends NVML's readings and hardware events until the scheduler asks for the end.
void monitor_gpus(const std::vector<GpuId>& gpus, const MonitorLink& link);

}  // namespace rigcheck
