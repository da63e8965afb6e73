#pragma once

#include <functional>
#include <string>

#include "common/handles.hpp"
#include "probes/system_root.hpp"

namespace rigcheck {

using TakeText = std::function<void(std::string_view text)>;

// The kernel's ring of messages. Most distributions let only root read it.
class KernelLog {
 public:
  enum class From : std::uint8_t { kBoot, kNow };
  KernelLog(const SystemRoot& root, From from);

  [[nodiscard]] bool readable() const { return static_cast<bool>(file_); }
  // Whole lines of what has come since the last call, without waiting. False if some were overwritten before that.
  bool read(const TakeText& take) const;  // NOLINT(*-use-nodiscard): only a monitor cares

 private:
  Fd file_;
};

// The kernel's messages of one boot, from systemd's journal, each after its Unix time. `boot` is an id or an offset.
// False if the journal has none, or may not be read.
bool read_boot_log(std::string_view boot, const TakeText& take, double since = 0);

// The last things that anything logged in that boot, in the same form.
std::string last_journal_lines(std::string_view boot);

// What the kernel saved as it crashed, in files that were written between two times.
void read_pstore(const SystemRoot& root, double since, double until, const TakeText& take);

}  // namespace rigcheck
