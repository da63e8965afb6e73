#include "stress/process/watchdog.hpp"

#include <gtest/gtest.h>

namespace rigcheck {
namespace {

struct Silent {
  char state = 'R';
  double share = 1;  // of a CPU
  Seconds longest_step{};
  bool compiling = false;
};

// When, and as what, it is noticed.
std::pair<Seconds, Stall> watch(const Silent& process) {
  const Vitals vitals{.pid = 7,
                      .state = process.compiling ? TaskState::kPreparing : TaskState::kWorking,
                      .longest_step = process.longest_step.count()};
  Watchdog watchdog({.may_compile = process.compiling});
  for (Seconds now{}; now < 100s; now += 100ms) {
    const Stall stall = watchdog.check(
        vitals, now, [&](pid_t) { return ProcessState{.state = process.state, .user_time = now * process.share}; });
    if (stall != Stall::kNone) {
      return {now, stall};
    }
  }
  return {100s, Stall::kNone};
}

TEST(Watchdog, TellsAHangFromAStopAndFromIo) {
  for (const auto& [state, share, stall] :
       {std::tuple('R', 1.0, Stall::kHang), {'T', 0, Stall::kStopped}, {'D', 0, Stall::kStuck}}) {
    const auto [time, found] = watch({state, share});
    EXPECT_EQ(found, stall);
    EXPECT_LT(time, 20s);
  }
}

TEST(Watchdog, AHangTakesTheSameCpuTimeHoweverCrowdedTheMachine) {
  for (const double share : {1.0, 0.5, 0.125}) {
    EXPECT_NEAR(watch({.share = share}).first.count() * share, 11, 1);
  }
}

TEST(Watchdog, ACrowdedOrSlowWorkerIsNoHang) {
  EXPECT_EQ(watch({.share = 1.0 / 16}).second, Stall::kNone);
  EXPECT_EQ(watch({.longest_step = 15s}).second, Stall::kNone);
  EXPECT_EQ(watch({.compiling = true}).second, Stall::kNone);
}

}  // namespace
}  // namespace rigcheck
