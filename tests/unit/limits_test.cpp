#include "probes/limits.hpp"

#include <gtest/gtest.h>

#include "probes/process.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

struct Limits : testing::Test {
  Limits() { root.write("/proc/meminfo", "MemTotal: 67108864 kB\nMemFree: 1 kB\nMemAvailable: 50331648 kB\n"); }
  [[nodiscard]] MemoryLimits read() const { return read_memory_limits(SystemRoot(root.path())); }

  TempFolder root;
};

TEST_F(Limits, WithoutACgroupAreTheKernelsEstimate) {
  EXPECT_EQ(read().available_bytes, 48_GiB);
  EXPECT_EQ(read().cgroup_limit_bytes, std::nullopt);
}

TEST_F(Limits, TheTightestCgroupAboveCountsAndItsPageCacheIsFree) {
  root.write("/proc/self/cgroup", "0::/job/step\n");
  root.write("/proc/self/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
  root.write("/sys/fs/cgroup/job/step/memory.max", "max\n");
  root.write("/sys/fs/cgroup/job/memory.max", std::to_string(4_GiB));
  root.write("/sys/fs/cgroup/job/memory.current", std::to_string(3_GiB));
  root.write("/sys/fs/cgroup/job/memory.stat", "anon 5\ninactive_file " + std::to_string(2_GiB));
  EXPECT_EQ(read().available_bytes, 3_GiB);
  EXPECT_EQ(read().cgroup_limit_bytes, 4_GiB);
}

TEST_F(Limits, AVersion1ContainerSeesItsOwnGroupAtTheMountPoint) {
  root.write("/proc/self/cgroup", "5:cpu:/other\n4:memory:/docker/abc\n");
  root.write("/proc/self/mountinfo", "30 1 0:26 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n");
  root.write("/sys/fs/cgroup/memory/memory.limit_in_bytes", std::to_string(1_GiB));
  EXPECT_EQ(read().available_bytes, 1_GiB);
}

TEST_F(Limits, MountinfosEscapesAreUndone) {
  root.write("/proc/self/cgroup", "0::/my\\x2dbox.scope\n");
  root.write("/proc/self/mountinfo", "30 1 0:26 /my\\134x2dbox.scope /c\\040groups rw - cgroup2 cgroup2 rw\n");
  root.write("/c groups/memory.max", std::to_string(1_GiB));
  EXPECT_EQ(read().available_bytes, 1_GiB);
}

TEST_F(Limits, TheTightestCpuQuotaOfEitherVersionCounts) {
  root.write("/proc/self/cgroup", "3:cpu,cpuacct:/job\n0::/job/step\n");
  root.write("/proc/self/mountinfo",
             "30 1 0:26 / /two rw - cgroup2 cgroup2 rw\n31 1 0:27 / /one rw - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("/two/job/step/cpu.max", "max 100000\n");
  root.write("/one/job/cpu.cfs_quota_us", "-1\n");
  root.write("/one/job/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(read_cpu_quota(SystemRoot(root.path())), std::nullopt);
  root.write("/two/job/cpu.max", "5200000 100000\n");
  EXPECT_EQ(read_cpu_quota(SystemRoot(root.path())), 52);
  root.write("/one/job/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(read_cpu_quota(SystemRoot(root.path())), 0.5);
}

TEST(Process, AnInstructionIsPlacedByFileAndOffset) {
  const std::string maps =
      "7000-9000 r-xp 00003000 08:01 12 /usr/lib/my libs/libx.so\na000-c000 rwxp 00000000 00:00 0\n";
  EXPECT_EQ(instruction_place(maps, 0x7010), "libx.so+0x3010");
  EXPECT_EQ(instruction_place(maps, 0xb010), "[anonymous]+0x10");
  EXPECT_EQ(instruction_place(maps, 0xf000), "0xf000");
}

}  // namespace
}  // namespace rigcheck
