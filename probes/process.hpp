#pragma once

#include <sys/types.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/clock.hpp"
#include "common/handles.hpp"

namespace rigcheck {

// Of a process's main thread.
struct ProcessState {
  char state = '?';  // R running, S asleep, D in I/O, T or t stopped, Z ended
  Seconds user_time{};
  Seconds system_time{};
  int cpu = 0;
};

std::optional<ProcessState> process_state(pid_t pid);

// The kernel's facts about this process's pages. It allocates nothing, so a crash handler can use it.
class PageMap {
 public:
  struct Page {
    bool present = true;
    bool exclusive = true;    // no other process maps it
    std::uint64_t frame = 0;  // unknown without CAP_SYS_ADMIN
  };

  PageMap();
  // Fastest at rising addresses. Where the kernel does not say, the defaults above.
  Page at(std::uintptr_t address);

 private:
  Fd file_;
  std::array<std::uint64_t, 512> entries_{};
  std::uintptr_t first_ = 0;  // page
  std::size_t count_ = 0;
};

// Where a byte of this process is in RAM just now. Unknown without CAP_SYS_ADMIN.
std::optional<std::uint64_t> physical_address(std::uintptr_t address);

// An instruction's place as "file+offset", which is the same in every process, from the text of /proc/PID/maps.
// Code generated at run time has no file, and an address outside every mapping is given as it is.
std::string instruction_place(std::string_view maps, std::uintptr_t address);

}  // namespace rigcheck
