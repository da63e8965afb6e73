// The processor's own reports of hardware errors.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "probes/system_root.hpp"

namespace rigcheck {

// The registers of one bank.
struct MachineCheck {
  int cpu = 0;  // which logged it
  std::uint64_t status = 0;
  std::uint64_t address = 0;
  std::uint64_t ipid = 0;  // which unit the bank belongs to, on AMD's Zen

  [[nodiscard]] bool in_memory_controller() const;
  [[nodiscard]] std::optional<std::uint64_t> physical_address() const;
  [[nodiscard]] std::string meaning() const;
};

// Counts the interrupts that announce machine checks. It needs no root, and tells nothing of their cause.
class MachineCheckInterrupts {
 public:
  explicit MachineCheckInterrupts(SystemRoot root);

  [[nodiscard]] bool readable() const { return !counts_.empty(); }
  // Since the last call, or since the start.
  std::uint64_t news();

 private:
  SystemRoot root_;
  std::map<std::string, std::uint64_t> counts_;  // by row and CPU, because an offline CPU has no column
};

// Whether the kernel's corrected-errors collector is on, as it is on Ubuntu. It keeps such errors from EDAC.
bool has_error_collector(const SystemRoot& root);

}  // namespace rigcheck
