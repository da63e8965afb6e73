#pragma once

#include <chrono>

namespace rigcheck {

using Seconds = std::chrono::duration<double>;
using namespace std::chrono_literals;

// The same in every process, and still while the machine is suspended.
inline Seconds monotonic_now() { return std::chrono::steady_clock::now().time_since_epoch(); }

// How long the machine has been suspended since it booted.
inline Seconds time_suspended() {
  timespec since_boot{};
  clock_gettime(CLOCK_BOOTTIME, &since_boot);
  return std::chrono::seconds(since_boot.tv_sec) + std::chrono::nanoseconds(since_boot.tv_nsec) - monotonic_now();
}

inline double unix_now() { return Seconds(std::chrono::system_clock::now().time_since_epoch()).count(); }

inline timespec to_timespec(Seconds time) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(time);
  return {.tv_sec = whole.count(), .tv_nsec = std::chrono::floor<std::chrono::nanoseconds>(time - whole).count()};
}

}  // namespace rigcheck
