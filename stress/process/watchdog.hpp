#pragma once

#include <functional>
#include <optional>

#include "probes/process.hpp"
#include "stress/process/vitals.hpp"

namespace rigcheck {

// Watches one process for signs of life. A hang is judged by the CPU time spent, so a crowded machine gives no false
// one.
class Watchdog {
 public:
  struct Patience {
    Seconds when_blocked = 15s;
    bool may_compile = false;  // while it prepares, a GPU driver can spend minutes on that in one call
  };
  using Inspect = std::function<std::optional<ProcessState>(pid_t)>;

  explicit Watchdog(Patience patience) : patience_(patience) {}

  // `now` leaves out the time for which the whole job was paused. `inspect` is called only for a silent process.
  Stall check(const Vitals& vitals, Seconds now, const Inspect& inspect = process_state);

 private:
  Patience patience_;
  pid_t pid_ = 0;
  std::uint64_t beats_ = 0;
  Seconds heard_{};
  Seconds inspected_{};
  Seconds seen_unstopped_{};
  std::optional<ProcessState> when_silent_;
};

}  // namespace rigcheck
