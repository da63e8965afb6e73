#include "probes/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "common/files.hpp"
#include "common/handles.hpp"
#include "common/text.hpp"

namespace rigcheck {

std::optional<ProcessState> process_state(pid_t pid) {
  const std::string line = read_file(fmt::format("/proc/{0}/task/{0}/stat", pid)).value_or("");
  // The name in brackets may hold anything. After it come fields 3 and up of proc(5).
  const auto fields = words(std::string_view(line).substr(line.rfind(')') + 1));
  if (fields.size() < 37) {
    return {};
  }
  const auto field = [&](std::size_t number) { return to_number<long>(fields[number - 3]).value_or(0); };
  const Seconds tick = Seconds(1) / sysconf(_SC_CLK_TCK);
  return ProcessState{.state = fields[0][0],
                      .user_time = field(14) * tick,
                      .system_time = field(15) * tick,
                      .cpu = static_cast<int>(field(39))};
}

PageMap::PageMap() : file_(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) {}

PageMap::Page PageMap::at(std::uintptr_t address) {
  const std::uintptr_t page = address / kPageSize;
  if (page - first_ >= count_) {
    first_ = page;
    const ssize_t size = pread(file_.get(), entries_.data(), sizeof entries_, static_cast<off_t>(page * sizeof page));
    count_ = std::max<ssize_t>(size, 0) / sizeof page;
  }
  if (count_ == 0) {
    return {};
  }
  const std::uint64_t entry = entries_[page - first_];
  return {
      .present = (entry >> 63U) != 0, .exclusive = ((entry >> 56U) & 1U) != 0, .frame = entry & ((1ULL << 55U) - 1)};
}

std::optional<std::uint64_t> physical_address(std::uintptr_t address) {
  const PageMap::Page page = PageMap().at(address);
  return page.present && page.frame != 0 ? std::optional((page.frame * kPageSize) + (address % kPageSize))
                                         : std::nullopt;
}

std::string instruction_place(std::string_view maps, std::uintptr_t address) {
  const auto hex = [](std::string_view text) { return to_number<std::uintptr_t>(text, 16).value_or(0); };
  for (const std::string_view line : split(maps, '\n')) {
    const auto fields = words(line);  // range, permissions, offset, device, inode, path
    if (fields.size() < 5) {
      continue;
    }
    const auto range = split(fields[0], '-');
    if (address < hex(range.front()) || address >= hex(range.back())) {
      continue;
    }
    if (fields.size() == 5) {
      return fmt::format("[anonymous]+{:#x}", address % kPageSize);
    }
    return fmt::format("{}+{:#x}", Path(fields[5].begin(), line.end()).filename().string(),
                       address - hex(range.front()) + hex(fields[2]));
  }
  return fmt::format("{:#x}", address);
}

}  // namespace rigcheck
