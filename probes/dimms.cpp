#include "probes/dimms.hpp"

#include <fmt/format.h>

#include <array>
#include <map>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "probes/smbios.hpp"

namespace rigcheck {
namespace {

// udev's database has a line "E:MEMORY_DEVICE_<slot>_<field>=<value>" for each fact.
DimmTable parse_udev(std::string_view database) {
  constexpr std::string_view kPrefix = "MEMORY_DEVICE_";
  std::map<int, std::map<std::string_view, std::string_view>> slots;
  for (std::string_view line : split(database, '\n')) {
    line.remove_prefix(line.starts_with("E:") ? 2 : 0);
    const auto name = line.find('_', kPrefix.size()) + 1;
    const auto value = line.find('=') + 1;
    if (!line.starts_with(kPrefix) || name == 0 || value <= name) {
      continue;
    }
    if (const auto slot = to_number<int>(line.substr(kPrefix.size(), name - 1 - kPrefix.size()))) {
      slots[*slot][line.substr(name, value - 1 - name)] = line.substr(value);
    }
  }
  DimmTable table{.slots_total = 0};
  for (auto& [slot, fields] : slots) {
    if (fields["TYPE"] == "Flash") {
      continue;
    }
    ++*table.slots_total;
    if (fields["PRESENT"] != "0") {
      table.dimms.push_back({.locator = firmware_text(fields["LOCATOR"]),
                             .bank_locator = firmware_text(fields["BANK_LOCATOR"]),
                             .size_bytes = to_number<Bytes>(fields["SIZE"]),
                             .type = firmware_text(fields["TYPE"]),
                             .manufacturer = firmware_text(fields["MANUFACTURER"]),
                             .part_number = firmware_text(fields["PART_NUMBER"]),
                             .rank = to_number<int>(fields["RANK"]),
                             .speed_mts = to_number<int>(fields["SPEED_MTS"]),
                             .configured_speed_mts = to_number<int>(fields["CONFIGURED_SPEED_MTS"])});
    }
  }
  return table;
}

}  // namespace

std::optional<std::string> firmware_text(std::string_view text) {
  constexpr std::array<std::string_view, 5> kPlaceholders{"", "unknown", "not specified", "<out of spec>",
                                                          "<bad index>"};
  text = trim(text);
  return contains(kPlaceholders, lower(text)) ? std::nullopt : std::optional<std::string>(text);
}

DimmTable read_dimms(const SystemRoot& root) {
  constexpr auto kTable = "/sys/firmware/dmi/tables/DMI";
  DimmTable table = parse_udev(root.text("/run/udev/data/+dmi:id"));
  const auto raw = root.read(kTable);
  if (raw) {
    table = parse_smbios_table(*raw);
  }
  if (table.slots_total > 0) {
    return table;
  }
  std::error_code hidden;
  const bool forbidden = !raw && std::filesystem::exists(root.at(kTable), hidden);
  return {.unknown_because = forbidden ? "reading the firmware's table needs root" : "the firmware lists none"};
}

DimmTable read_dimm_dump(const Path& file) {
  const std::string dump = read_input(file, 16_MiB);
  try {
    return parse_smbios_table(table_in_dump(dump));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace rigcheck
