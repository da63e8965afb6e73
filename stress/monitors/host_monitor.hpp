#pragma once

#include "probes/system_root.hpp"
#include "stress/monitors/monitor_link.hpp"

namespace rigcheck {

// Sends the host's readings and new errors until the scheduler asks for the end. Its first message says that it is
// watching.
void monitor_host(const SystemRoot& root, const MonitorLink& link);

}  // namespace rigcheck
