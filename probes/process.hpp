#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/clock.hpp"

namespace rigcheck {

// Of a process's main thread.
struct ProcessState {
  char state = '?';  // R running, S asleep, D in I/O, T or t stopped, Z ended
  Seconds user_time{};
  Seconds system_time{};
  int cpu = 0;
};

std::optional<ProcessState> process_state(pid_t pid);

// Where a byte of this process is in RAM just now. Unknown without CAP_SYS_ADMIN.
std::optional<std::uint64_t> physical_address(std::uintptr_t address);

// An instruction's place as "file+offset", which is the same in every process, from the text of /proc/PID/maps.
// Code generated at run time has no file, and an address outside every mapping is given as it is.
std::string instruction_place(std::string_view maps, std::uintptr_t address);

}  // namespace rigcheck
