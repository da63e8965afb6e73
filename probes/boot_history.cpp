#include "probes/boot_history.hpp"

#include <utmp.h>

#include <cstring>

namespace rigcheck {

std::optional<double> boot_time(const SystemRoot& root) { return number_after(root.text("/proc/stat"), "btime"); }

BootEnding boot_ending_in_wtmp(const SystemRoot& root, double time) {
  const std::string file = read_file(root.at("/var/log/wtmp.1"), 256_MiB).value_or("") +
                           read_file(root.at("/var/log/wtmp"), 256_MiB).value_or("");
  BootEnding ending;
  bool keeps_boots = false;  // a container's file does not, and then a missing shutdown says nothing
  bool shut_down = false;
  for (std::size_t at = 0; at + sizeof(utmp) <= file.size() && !ending.next_boot; at += sizeof(utmp)) {
    utmp entry{};
    std::memcpy(&entry, &file[at], sizeof entry);
    const auto when = static_cast<double>(static_cast<std::uint32_t>(entry.ut_tv.tv_sec));
    if (entry.ut_type == BOOT_TIME && when > time) {
      ending.next_boot = when;
    } else if (entry.ut_type == BOOT_TIME) {
      keeps_boots = true;
      shut_down = false;
    } else {
      ending.last_sign_of_life = when;
      shut_down = shut_down || (entry.ut_type == RUN_LVL &&
                                std::memcmp(static_cast<const char*>(entry.ut_user), "shutdown", 9) == 0);
    }
  }
  if (shut_down || (keeps_boots && ending.next_boot)) {
    ending.orderly = shut_down;
  }
  return ending;
}

}  // namespace rigcheck
