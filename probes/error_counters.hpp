#pragma once

#include <string>
#include <vector>

#include "probes/system_root.hpp"

namespace rigcheck {

// The kernel's counts of memory errors (EDAC) and PCIe errors (AER). They need no root, and are not rate-limited.
class ErrorCounters {
 public:
  enum class Kind : std::uint8_t { kMemoryCorrected, kMemoryUncorrected, kPcieCorrected, kPcieNonFatal, kPcieFatal };
  struct Growth {
    Kind kind;
    std::string place;  // a DIMM's label or a PCI address; empty if the kernel cannot tell
    std::uint64_t count = 0;
    std::string cause;  // for PCIe, such as BadTLP
  };

  explicit ErrorCounters(SystemRoot root);

  [[nodiscard]] bool has(Kind kind) const;
  // The AER files exist, and stay at 0, also where the firmware handles PCIe errors in the kernel's place.
  [[nodiscard]] bool kernel_owns_aer() const;
  // Since the last call, or since the start.
  std::vector<Growth> news();

 private:
  struct Counter {
    Kind kind;
    std::string place;
    Path file;
    std::string last;
  };

  void add(Kind kind, const std::string& place, const Path& file);
  void add_controller(const Path& controller);

  SystemRoot root_;
  std::vector<Counter> counters_;
};

}  // namespace rigcheck
