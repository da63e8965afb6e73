#include "probes/system_root.hpp"

#include <algorithm>

#include "common/text.hpp"

namespace rigcheck {

std::string SystemRoot::text(const Path& path) const { return std::string(trim(read(path).value_or(""))); }

std::optional<std::uint64_t> SystemRoot::number(const Path& path) const { return to_number<std::uint64_t>(text(path)); }

std::vector<std::string> SystemRoot::list(const Path& folder) const {
  std::vector<std::string> found;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(at(folder), missing)) {
    found.push_back(entry.path().filename());
  }
  std::ranges::sort(found);
  return found;
}

std::optional<std::uint64_t> number_after(std::string_view table, std::string_view key) {
  const auto all = words(table);
  const auto found = std::ranges::find(all, key);
  return all.end() - found > 1 ? to_number<std::uint64_t>(found[1]) : std::nullopt;
}

SystemRoot SystemRoot::from_environment() { return SystemRoot(Path("/") / environment("RIGCHECK_SYSTEM_ROOT")); }

}  // namespace rigcheck
