// What the monitors share.
#pragma once

#include <array>
#include <functional>

#include "common/socket.hpp"
#include "stress/process/channel.hpp"

namespace rigcheck {

// Calls `poll` every second until the socket's other end shuts it down, and then once more. `poll` is told whether its
// readings are due for the journal: all at first, and later one in ten, so that a run of days keeps a small one.
inline void poll_until_told(int socket, const std::function<void(bool for_journal)>& poll) {
  constexpr std::uint64_t kAllAtFirst = 300;
  std::uint64_t count = 0;
  do {
    poll(count < kAllAtFirst || count % 10 == 0);
    ++count;
  } while (readable(std::array{socket}, 1s).empty());
  poll(false);
}

// Asks for the load to stop once a sensor has stayed at its critical temperature.
class HeatGuard {
 public:
  // `critical` describes such a sensor, or is empty.
  void observe(int socket, const std::string& critical) {
    constexpr int kPolls = 10;
    polls_ = critical.empty() ? 0 : polls_ + 1;
    if (polls_ == kPolls) {
      send_event(socket,
                 Shortfall{critical + ", for 10 s; check the cooling, or go on regardless with --ignore-temperature",
                           Stop::kForHeat});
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
