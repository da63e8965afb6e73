#include "probes/dmidecode.hpp"

#include <algorithm>
#include <map>

#include "common/errors.hpp"
#include "common/regex.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

// One structure. Its title and keys are in lower case.
struct Section {
  std::string handle;
  std::string title;
  std::map<std::string, std::string_view> fields;

  [[nodiscard]] std::string_view raw(const std::string& key) const {
    return fields.contains(key) ? fields.at(key) : "";
  }
  [[nodiscard]] std::optional<std::string> text(const std::string& key) const { return firmware_text(raw(key)); }
  [[nodiscard]] std::optional<int> number(const std::string& key) const {
    const auto value = to_number<int>(split(raw(key), ' ').front());
    return value > 0 ? value : std::nullopt;
  }
};

std::vector<Section> sections_of(std::string_view text) {
  // With --quiet there are no handles, and only these titles matter.
  static const Regex titles(
      "^(memory device|physical memory array|(bios|platform firmware|base board) information|end of table)$");
  static const Regex handles("^handle (0x[0-9a-f]+)");
  std::vector<Section> sections(1);
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (const auto colon = line.find(':'); colon != std::string_view::npos) {
      sections.back().fields.try_emplace(lower(trim(line.substr(0, colon))), trim(line.substr(colon + 1)));
    } else if (line.empty()) {
      continue;
    } else if (const std::string_view handle = handles.group(line); !handle.empty()) {
      sections.push_back({.handle = lower(handle)});
    } else if (titles.occurs_in(line)) {
      if (!sections.back().title.empty() || !sections.back().fields.empty()) {
        sections.emplace_back();
      }
      sections.back().title = lower(line);
    }
  }
  return sections;
}

Dimm dimm_from(const Section& device) {
  Dimm dimm{.locator = device.text("locator"),
            .bank_locator = device.text("bank locator"),
            .type = device.text("type"),
            .manufacturer = device.text("manufacturer"),
            .part_number = device.text("part number"),
            .serial_number = device.text("serial number"),
            .rank = device.number("rank"),
            .speed_mts = device.number("speed"),
            .configured_speed_mts =
                device.number(device.fields.contains("configured clock speed") ? "configured clock speed"
                                                                               : "configured memory speed")};
  if (device.number("size")) {
    dimm.size_bytes = parse_bytes(device.raw("size"));
  }
  return dimm;
}

// Every device of a table has the same fields, so a last one with fewer was cut.
void require_whole(const std::vector<Section>& sections, std::int64_t promised, int found) {
  const auto first = std::ranges::find(sections, "memory device", &Section::title);
  const Section& last = sections.back();
  const bool ended = std::ranges::count(sections, "end of table", &Section::title) > 0;
  const bool cut = last.title == "memory device" && !lower(last.raw("size")).starts_with("no") &&
                   (!last.fields.contains("type") || last.fields.size() < first->fields.size());
  if (found == 0) {
    throw InputError(
        "not an SMBIOS dump, and not dmidecode's text with memory devices in it; write one with `sudo dmidecode > "
        "FILE`");
  }
  if (!ended && (cut || found < promised)) {
    throw InputError("dmidecode's text is cut short");
  }
}

}  // namespace

Firmware parse_dmidecode(std::string_view text) {
  static const Regex not_ram("video|flash|non-volatile|cache");
  const std::vector<Section> sections = sections_of(text);
  Firmware firmware{.slots_total = 0};
  std::map<std::string, const Section*> arrays;
  std::int64_t promised = 0;
  int found = 0;
  for (const Section& section : sections) {
    if (section.title == "physical memory array") {
      arrays[section.handle] = &section;
      promised += section.number("number of devices").value_or(0);
    } else if (section.title == "base board information" && !firmware.board.name) {
      firmware.board.vendor = section.text("manufacturer");
      firmware.board.name = section.text("product name");
    } else if (section.title == "bios information" || section.title == "platform firmware information") {
      firmware.board.bios_version = section.text("version");
      firmware.board.bios_date = section.text("release date");
    }
  }
  for (const Section& device : sections) {
    const Section* array = arrays[lower(device.raw("array handle"))];
    found += device.title == "memory device" ? 1 : 0;
    if (device.title != "memory device" || lower(device.raw("type")) == "flash" ||
        (array != nullptr && not_ram.occurs_in(array->raw("use")))) {
      continue;
    }
    ++*firmware.slots_total;
    if (device.number("size") || lower(device.raw("size")) == "unknown") {
      firmware.dimms.push_back(dimm_from(device));
      firmware.dimms.back().ecc = corrects_errors(array == nullptr ? "" : array->raw("error correction type"));
    }
  }
  require_whole(sections, promised, found);
  return firmware;
}

}  // namespace rigcheck
