// When the machine booted, and how an earlier boot ended.
#pragma once

#include <optional>

#include "probes/system_root.hpp"

namespace rigcheck {

// Of this boot, in Unix seconds.
std::optional<double> boot_time(const SystemRoot& root);

// What one record keeper knows about the end of a boot.
struct BootEnding {
  double last_sign_of_life = 0;
  std::optional<bool> orderly;
  std::optional<double> next_boot;
};

// From /var/log/wtmp, for the boot that was running at `time`.
BootEnding boot_ending_in_wtmp(const SystemRoot& root, double time);

}  // namespace rigcheck
