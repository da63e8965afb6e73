#include "probes/machine_check.hpp"

#include <fmt/format.h>

#include <utility>

#include "common/names.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

bool has_bit(std::uint64_t value, unsigned bit) { return ((value >> bit) & 1U) != 0; }

bool is_amd_memory_controller(std::uint64_t ipid) { return ((ipid >> 32U) & 0xfffU) == 0x96; }

}  // namespace

// The architectural error code 000F 0000 1MMM CCCC is the memory controller's.
bool MachineCheck::in_memory_controller() const {
  return (status & 0xef80U) == 0x0080 || is_amd_memory_controller(ipid);
}

// AMD's memory controller gives an address within its channel.
std::optional<std::uint64_t> MachineCheck::physical_address() const {
  constexpr unsigned kAddressValid = 58;
  return has_bit(status, kAddressValid) && !is_amd_memory_controller(ipid) ? std::optional(address) : std::nullopt;
}

std::string MachineCheck::meaning() const {
  constexpr unsigned kUncorrected = 61;
  return fmt::format("{} machine check{}, status {:#018x}",
                     has_bit(status, kUncorrected) ? "an uncorrected" : "a corrected",
                     in_memory_controller() ? " in the memory controller" : "", status);
}

MachineCheckInterrupts::MachineCheckInterrupts(SystemRoot root) : root_(std::move(root)) { news(); }

// The rows count exceptions, corrected errors and AMD's deferred errors. The first line names the columns.
std::uint64_t MachineCheckInterrupts::news() {
  constexpr auto kRows = name_list("MCE:", "THR:", "DFR:");
  const std::string table = read_file(root_.at("/proc/interrupts"), 256_MiB).value_or("");
  const auto lines = split(table, '\n');
  const auto cpus = words(lines.front());
  std::uint64_t more = 0;
  for (const std::string_view line : lines) {
    const auto fields = contains(kRows, trim(line).substr(0, 4)) ? words(line) : std::vector<std::string_view>{};
    for (std::size_t column = 0; column < cpus.size() && column + 1 < fields.size(); ++column) {
      const std::uint64_t count = to_number<std::uint64_t>(fields[column + 1]).value_or(0);
      std::uint64_t& last = counts_.try_emplace(fmt::format("{}{}", fields[0], cpus[column]), count).first->second;
      more += count - std::min(count, std::exchange(last, count));
    }
  }
  return more;
}

bool has_error_collector(const SystemRoot& root) {
  const std::string options = root.text("/boot/config-" + root.text("/proc/sys/kernel/osrelease"));
  const std::string command_line = root.text("/proc/cmdline");
  return !root.list("/sys/kernel/debug/ras/cec").empty() ||
         (contains(words(options), "CONFIG_RAS_CEC=y") && !contains(words(command_line), "ras=cec_disable"));
}

}  // namespace rigcheck
