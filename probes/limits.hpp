#pragma once

#include <optional>

#include "probes/system_root.hpp"

namespace rigcheck {

struct MemoryLimits {
  Bytes total_bytes = 0;
  Bytes available_bytes = 0;                // without swapping, and inside every enclosing cgroup
  std::optional<Bytes> cgroup_limit_bytes;  // the tightest one, if it is below the machine's RAM
};

MemoryLimits read_memory_limits(const SystemRoot& root);

// What breaks a data loader with many workers. Nothing means no limit, or for /dev/shm that there is none.
struct LoaderLimits {
  std::optional<Bytes> shm_bytes;
  std::optional<std::uint64_t> open_files;
  std::optional<std::uint64_t> processes;  // the least of `ulimit -u` and the cgroups' pids.max
};
LoaderLimits read_loader_limits(const SystemRoot& root);

// How many CPUs' time the enclosing cgroups allow, if they limit it.
std::optional<double> read_cpu_quota(const SystemRoot& root);

// How much of this process lies in swap.
Bytes swapped_bytes(const SystemRoot& root);

// What one NUMA node can give without swapping.
std::optional<Bytes> node_available(const SystemRoot& root, int node);

// How many processes the out-of-memory killer has ended since boot, in any cgroup.
std::uint64_t oom_kills(const SystemRoot& root);

}  // namespace rigcheck
