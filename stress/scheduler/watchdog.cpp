#include "stress/scheduler/watchdog.hpp"

#include <algorithm>

namespace rigcheck {
namespace {

constexpr Seconds kQuiet = 1500ms;  // an idle worker beats once a second
constexpr Seconds kInspectEvery = 500ms;
constexpr Seconds kStoppedAfter = 2s;
constexpr Seconds kHangAfter = 10s;
constexpr Seconds kLeastBurn = 1s;
constexpr Seconds kPreparingBurn = 12s;
constexpr Seconds kStuckAfter = 15s;
constexpr Seconds kStuckPreparingAfter = 120s;
constexpr Seconds kGiveUpAfter = 600s;

}  // namespace

std::optional<Stall> Watchdog::check(const Vitals& vitals, Seconds now, const Inspect& inspect) {
  if (vitals.pid == 0 || vitals.pid != last_.pid || vitals.beats != last_.beats) {
    last_ = vitals;
    heard_ = now;
    when_silent_.reset();
  }
  const Seconds silence = now - heard_;
  if (silence < kQuiet || now - inspected_ < kInspectEvery) {
    return {};
  }
  inspected_ = now;
  const auto process = inspect(vitals.pid);
  if (!process || process->state == 'Z') {
    return {};
  }
  if (!when_silent_ || (process->state != 'T' && process->state != 't')) {
    seen_unstopped_ = now;
  }
  when_silent_ = when_silent_.value_or(*process);
  if (now - seen_unstopped_ >= kStoppedAfter) {
    return Stall::kStopped;
  }
  const Seconds burnt = process->user_time - when_silent_->user_time;
  const Seconds allowed = vitals.preparing ? kPreparingBurn : std::max(kLeastBurn, 10 * vitals.longest_step);
  if (silence >= kHangAfter && burnt >= allowed && !(vitals.preparing && vitals.may_compile)) {
    return Stall::kHang;
  }
  const bool blocked = process->state != 'R' && burnt + process->system_time - when_silent_->system_time < 100ms;
  if (silence >= kGiveUpAfter || (blocked && silence >= (vitals.preparing ? kStuckPreparingAfter : kStuckAfter))) {
    return Stall::kStuck;
  }
  return {};
}

}  // namespace rigcheck
