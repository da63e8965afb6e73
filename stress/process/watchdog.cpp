#include "stress/process/watchdog.hpp"

#include <algorithm>

namespace rigcheck {
namespace {

constexpr Seconds kQuiet = 1500ms;  // an idle worker beats once a second
constexpr Seconds kInspectEvery = 500ms;
constexpr Seconds kStoppedAfter = 2s;
// Of CPU time, and at least this many times its slowest step so far. Steps take milliseconds.
constexpr Seconds kHangAfter = 10s;
constexpr int kTimesSlowestStep = 10;
constexpr Seconds kStuckPreparingAfter = 120s;
constexpr Seconds kGiveUpAfter = 600s;

}  // namespace

Stall Watchdog::check(const Vitals& vitals, Seconds now, const Inspect& inspect) {
  const pid_t pid = vitals.pid;
  const std::uint64_t beats = vitals.beats;
  if (pid == 0 || pid != pid_ || beats != beats_) {
    pid_ = pid;
    beats_ = beats;
    heard_ = now;
    when_silent_.reset();
  }
  const Seconds silence = now - heard_;
  if (silence < kQuiet || now - inspected_ < kInspectEvery) {
    return Stall::kNone;
  }
  inspected_ = now;
  const auto process = inspect(pid);
  if (!process || process->state == 'Z') {
    return Stall::kNone;
  }
  if (!when_silent_ || (process->state != 'T' && process->state != 't')) {
    seen_unstopped_ = now;
  }
  when_silent_ = when_silent_.value_or(*process);
  if (now - seen_unstopped_ >= kStoppedAfter) {
    return Stall::kStopped;
  }
  const Seconds burnt = process->user_time - when_silent_->user_time;
  const bool preparing = vitals.state != TaskState::kWorking;  // or releasing, which is as slow
  if (burnt >= std::max(kHangAfter, kTimesSlowestStep * Seconds(vitals.longest_step)) &&
      !(preparing && patience_.may_compile)) {
    return Stall::kHang;
  }
  const bool blocked = process->state != 'R' && burnt + process->system_time - when_silent_->system_time < 100ms;
  if (silence >= kGiveUpAfter || (blocked && silence >= (preparing ? kStuckPreparingAfter : patience_.when_blocked))) {
    return Stall::kStuck;
  }
  return Stall::kNone;
}

}  // namespace rigcheck
