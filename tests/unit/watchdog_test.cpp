#include "stress/scheduler/watchdog.hpp"

#include <gtest/gtest.h>

namespace rigcheck {
namespace {

// When, and as what, a silent process is noticed that gets this share of a CPU.
std::pair<Seconds, std::optional<Stall>> watch(char state, double share, Vitals vitals = {.pid = 7}) {
  Watchdog watchdog;
  for (Seconds now{}; now < 100s; now += 100ms) {
    if (const auto stall = watchdog.check(
            vitals, now, [&](pid_t) { return ProcessState{.state = state, .user_time = now * share}; })) {
      return {now, stall};
    }
  }
  return {100s, std::nullopt};
}

TEST(Watchdog, TellsAHangFromAStopAndFromIo) {
  for (const auto& [state, share, stall] : {std::tuple('R', 1.0, Stall::kHang),
                                            {'R', 0.25, Stall::kHang},
                                            {'T', 0, Stall::kStopped},
                                            {'D', 0, Stall::kStuck}}) {
    const auto [time, found] = watch(state, share);
    EXPECT_EQ(found, stall);
    EXPECT_LT(time, 20s);
  }
}

TEST(Watchdog, ACrowdedOrSlowWorkerIsNoHang) {
  EXPECT_EQ(watch('R', 1.0 / 128).second, std::nullopt);
  EXPECT_EQ(watch('R', 1, {.pid = 7, .longest_step = 15s}).second, std::nullopt);
  EXPECT_EQ(watch('R', 1, {.pid = 7, .preparing = true, .may_compile = true}).second, std::nullopt);
}

}  // namespace
}  // namespace rigcheck
