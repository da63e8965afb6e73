// When readings and counts become a reason to act.
#pragma once

#include <array>

#include "stress/monitors/monitor_link.hpp"

namespace rigcheck {

// Asks for the load to stop once a sensor has stayed at its critical temperature.
class HeatGuard {
 public:
  // `critical` describes such a sensor, or is empty.
  void observe(const MonitorLink& link, const std::string& critical) {
    constexpr int kPolls = 10;
    polls_ = critical.empty() ? 0 : polls_ + 1;
    if (polls_ == kPolls) {
      link.send(Shortfall{critical + ", for 10 s", Stop::kForHeat});
    }
  }

 private:
  int polls_ = 0;
};

// Counts corrected errors of one link. A few are normal.
class Flood {
 public:
  explicit Flood(double most_per_minute) : most_(most_per_minute) {}

  // True once in each minute that has too many.
  bool add(double more) {
    if (monotonic_now() > minute_began_ + 1min) {
      minute_began_ = monotonic_now();
      count_ = 0;
    }
    count_ += more;
    return count_ > most_ && count_ - more <= most_;
  }
  [[nodiscard]] double count() const { return count_; }

 private:
  double most_;
  double count_ = 0;
  Seconds minute_began_ = monotonic_now();
};

}  // namespace rigcheck
