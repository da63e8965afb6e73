#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/files.hpp"

namespace rigcheck {

// Where /proc, /sys and /run are. Every probe of the machine reads through it, so a test can be any machine.
class SystemRoot {
 public:
  explicit SystemRoot(Path root = "/") : root_(std::move(root)) {}

  // The real one, unless RIGCHECK_SYSTEM_ROOT names another.
  static SystemRoot from_environment();

  [[nodiscard]] Path at(const Path& path) const { return root_ / path.relative_path(); }
  [[nodiscard]] std::optional<std::string> read(const Path& path) const { return read_file(at(path)); }
  [[nodiscard]] std::string text(const Path& path) const;  // trimmed; empty if unreadable
  [[nodiscard]] std::optional<std::uint64_t> number(const Path& path) const;
  [[nodiscard]] std::vector<std::string> list(const Path& folder) const;  // sorted names

 private:
  Path root_;
};

// The number after the word `key`, in the kernel's "MemFree: 12 kB" and "oom_kill 3" tables.
std::optional<std::uint64_t> number_after(std::string_view table, std::string_view key);

}  // namespace rigcheck
