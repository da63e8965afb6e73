#pragma once

#include <vector>

#include "common/events.hpp"

namespace rigcheck {

// Sends NVML's readings and hardware events up the socket until the other end shuts it down.
void monitor_gpus(const std::vector<GpuId>& gpus, int socket);

}  // namespace rigcheck
