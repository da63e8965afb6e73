#pragma once

#include "probes/system_root.hpp"

namespace rigcheck {

// Sends the host's readings, and what is new in its error counters and kernel log, up the socket until the other end
// shuts it down. Its first message says that it is watching.
void monitor_host(const SystemRoot& root, int socket);

}  // namespace rigcheck
