#pragma once

#include <functional>
#include <optional>

#include "probes/process.hpp"

namespace rigcheck {

struct Vitals {
  pid_t pid = 0;
  std::uint64_t beats = 0;
  Seconds longest_step{};
  bool preparing = false;
  bool may_compile = false;  // a GPU driver can spend minutes on that, in one call
};

enum class Stall : std::uint8_t {
  kHang,     // it burns CPU time and finishes nothing: evidence
  kStopped,  // by a signal or a debugger
  kStuck,    // in I/O, or never given a CPU
};

// Watches one task for signs of life. A hang is judged by the CPU time spent, so a crowded machine gives no false one.
class Watchdog {
 public:
  using Inspect = std::function<std::optional<ProcessState>(pid_t)>;

  // `now` leaves out the time for which the whole job was paused. `inspect` is called only for a silent process.
  std::optional<Stall> check(const Vitals& vitals, Seconds now, const Inspect& inspect);

 private:
  Vitals last_;
  Seconds heard_{};
  Seconds inspected_{};
  Seconds seen_unstopped_{};
  std::optional<ProcessState> when_silent_;
};

}  // namespace rigcheck
