#include "probes/limits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

struct CgroupVersion {
  std::string_view filesystem;
  std::string_view controller;  // as /proc/self/cgroup names it
  std::array<const char*, 2> limits;
  const char* usage;
  std::array<std::string_view, 2> page_cache;  // in memory.stat: charged, but given back on demand
};

constexpr std::array kCgroupVersions{
    CgroupVersion{"cgroup2", "", {"memory.max", "memory.high"}, "memory.current", {"inactive_file", "active_file"}},
    CgroupVersion{"cgroup",
                  "memory",
                  {"memory.limit_in_bytes", "memory.memsw.limit_in_bytes"},
                  "memory.usage_in_bytes",
                  {"total_inactive_file", "total_active_file"}}};

std::optional<Path> own_cgroup(const SystemRoot& root, const CgroupVersion& version) {
  const std::string table = root.text("/proc/self/cgroup");
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ':');
    if (fields.size() >= 3 && contains(split(fields[1], ','), version.controller)) {
      return Path(fields[2].begin(), line.end());
    }
  }
  return {};
}

// mountinfo writes a space or a backslash, which systemd's names often have, as a backslash and three octal digits.
Path mount_path(std::string_view field) {
  const auto pieces = split(field, '\\');
  std::string path(pieces.front());
  for (const std::string_view piece : std::span(pieces).subspan(1)) {
    path += to_number<char>(piece.substr(0, 3), 8).value_or('?');
    path += piece.substr(std::min<std::size_t>(3, piece.size()));
  }
  return path;
}

// The folders of this process's cgroup and of those around it, as far up as they are mounted.
std::vector<Path> cgroup_folders(const SystemRoot& root, const CgroupVersion& version) {
  const auto own = own_cgroup(root, version);
  const std::string mounts = root.text("/proc/self/mountinfo");
  std::vector<Path> folders;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = words(line);  // id, parent, device, root, mount point, ..., "-", type, source, options
    if (!own || fields.size() < 10 || fields[fields.size() - 3] != version.filesystem ||
        (!version.controller.empty() && !contains(split(fields.back(), ','), version.controller))) {
      continue;
    }
    const Path below = own->lexically_relative(mount_path(fields[3]));
    if (contains(below, "..")) {
      continue;
    }
    folders.push_back(mount_path(fields[4]));
    for (const Path& name : below) {
      folders.push_back(folders.back() / name);
    }
  }
  return folders;
}

void apply_cgroup(const SystemRoot& root, const CgroupVersion& version, const Path& folder, MemoryLimits& limits) {
  const std::string statistics = root.text(folder / "memory.stat");
  Bytes used = root.number(folder / version.usage).value_or(0);
  for (const std::string_view key : version.page_cache) {
    used -= std::min(used, number_after(statistics, key).value_or(0));
  }
  for (const char* name : version.limits) {
    const Bytes limit = root.number(folder / name).value_or(UINT64_MAX);
    limits.available_bytes = std::min(limits.available_bytes, limit - std::min(limit, used));
    if (limit < limits.cgroup_limit_bytes.value_or(limits.total_bytes)) {
      limits.cgroup_limit_bytes = limit;
    }
  }
}

}  // namespace

MemoryLimits read_memory_limits(const SystemRoot& root) {
  const std::string table = root.text("/proc/meminfo");
  const auto total = number_after(table, "MemTotal:");
  const auto available = number_after(table, "MemAvailable:");
  if (!total || !available) {
    throw Obstacle("cannot read /proc/meminfo; is /proc mounted?");
  }
  MemoryLimits limits{.total_bytes = *total * 1_KiB, .available_bytes = *available * 1_KiB};
  for (const CgroupVersion& version : kCgroupVersions) {
    for (const Path& folder : cgroup_folders(root, version)) {
      apply_cgroup(root, version, folder, limits);
    }
  }
  // Slurm's grant holds even on a cluster that does not enforce it with cgroups.
  const auto mebibytes = [](const char* name) { return to_number<std::uint32_t>(environment(name)).value_or(0); };
  if (const Bytes granted = std::max<Bytes>(mebibytes("SLURM_MEM_PER_NODE"),
                                            Bytes{mebibytes("SLURM_MEM_PER_CPU")} * mebibytes("SLURM_CPUS_ON_NODE"));
      granted > 0) {
    limits.available_bytes = std::min(limits.available_bytes, granted * 1_MiB);
  }
  return limits;
}

std::optional<double> read_cpu_quota(const SystemRoot& root) {
  std::optional<double> tightest;
  // "QUOTA PERIOD", where the quota is "max" or -1 if there is none.
  const auto apply = [&](const std::string& text) {
    const auto fields = words(text);
    const auto quota = fields.size() == 2 ? to_number<std::uint64_t>(fields[0]) : std::nullopt;
    if (const auto period = quota ? to_number<std::uint64_t>(fields[1]) : std::nullopt; period > 0U) {
      const double cpus = static_cast<double>(*quota) / static_cast<double>(*period);
      tightest = std::min(cpus, tightest.value_or(cpus));
    }
  };
  for (const Path& folder : cgroup_folders(root, kCgroupVersions[0])) {
    apply(root.text(folder / "cpu.max"));
  }
  for (const Path& folder : cgroup_folders(root, {"cgroup", "cpu"})) {
    apply(root.text(folder / "cpu.cfs_quota_us") + ' ' + root.text(folder / "cpu.cfs_period_us"));
  }
  return tightest;
}

Bytes swapped_bytes(const SystemRoot& root) {
  return number_after(root.text("/proc/self/status"), "VmSwap:").value_or(0) * 1_KiB;
}

std::optional<Bytes> node_available(const SystemRoot& root, int node) {
  const std::string table = root.text(fmt::format("/sys/devices/system/node/node{}/meminfo", node));
  Bytes sum = 0;
  for (const auto* key : {"MemFree:", "Active(file):", "Inactive(file):", "SReclaimable:"}) {
    sum += number_after(table, key).value_or(0) * 1_KiB;
  }
  return table.empty() ? std::nullopt : std::optional(sum);
}

std::uint64_t oom_kills(const SystemRoot& root) {
  return number_after(root.text("/proc/vmstat"), "oom_kill").value_or(0);
}

LoaderLimits read_loader_limits(const SystemRoot& root) {
  const std::string table = root.text("/proc/self/limits");
  LoaderLimits limits{.open_files = number_after(table, "files"), .processes = number_after(table, "processes")};
  std::error_code missing;
  if (const auto space = std::filesystem::space(root.at("/dev/shm"), missing); !missing) {
    limits.shm_bytes = space.capacity;
  }
  for (const CgroupVersion& version : {kCgroupVersions[0], CgroupVersion{"cgroup", "pids"}}) {
    for (const Path& folder : cgroup_folders(root, version)) {
      const auto most = root.number(folder / "pids.max");
      limits.processes = most && most < limits.processes.value_or(UINT64_MAX) ? most : limits.processes;
    }
  }
  return limits;
}

}  // namespace rigcheck
