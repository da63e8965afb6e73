#pragma once

#include <array>
#include <vector>

#include "common/handles.hpp"
#include "probes/machine_check.hpp"

namespace rigcheck {

// Listens to the kernel's mce_record tracepoint, which has every machine check, also those that reach neither the log
// nor EDAC. It needs root. It goes through perf, so it changes no setting and leaves nothing behind.
class MachineCheckTrace {
 public:
  explicit MachineCheckTrace(const SystemRoot& root);

  [[nodiscard]] bool readable() const { return !rings_.empty(); }
  // Since the last call, or since the start.
  std::vector<MachineCheck> news();

 private:
  struct Field {
    std::size_t offset = 0;
    std::size_t size = 0;
  };

  [[nodiscard]] MachineCheck decode(std::span<const std::byte> record) const;

  std::array<Field, 4> fields_;  // cpu, status, addr and ipid
  std::vector<Mapping> rings_;   // one for each CPU
};

}  // namespace rigcheck
