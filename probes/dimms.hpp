#pragma once

#include <optional>
#include <string>
#include <vector>

#include "probes/system_root.hpp"

namespace rigcheck {

// A fitted module.
struct Dimm {
  // As the firmware states them.
  std::optional<std::string> locator;
  std::optional<std::string> bank_locator;
  std::optional<Bytes> size_bytes;
  std::optional<std::string> type;
  std::optional<std::string> manufacturer;
  std::optional<std::string> part_number;
  std::optional<std::string> serial_number;
  std::optional<int> rank;
  std::optional<int> speed_mts;
  std::optional<int> configured_speed_mts;
  std::optional<bool> ecc;  // whether its array corrects errors; a 72-bit module alone does not prove that

  // Our reading.
  std::optional<std::string> socket;
  std::optional<std::string> channel;
  std::optional<int> generation;  // 4 for DDR4
  std::optional<int> running_mts;
  std::optional<int> rated_mts;
  std::optional<int> jedec_mts;   // the fastest speed that needs no XMP or EXPO, from the SPD
  bool rated_by_profile = false;  // the rated speed needs XMP or EXPO

  // Its slot, in words that tell it from the others.
  [[nodiscard]] std::string slot() const;
};

struct Mainboard {
  std::optional<std::string> vendor;
  std::optional<std::string> name;
  std::optional<std::string> bios_version;
  std::optional<std::string> bios_date;
};

// What the firmware's tables say.
struct Firmware {
  Mainboard board;
  std::vector<Dimm> dimms;
  std::optional<int> slots_total;
  std::string unknown_because;  // when the DIMMs could not be read

  void forget_serials() {
    for (Dimm& dimm : dimms) {
      dimm.serial_number.reset();
    }
  }
};

// From the firmware's table with root, and from udev's copy of it without.
Firmware read_firmware(const SystemRoot& root);

// From a `dmidecode --dump-bin` file, or dmidecode's text. Throws InputError.
Firmware read_firmware_dump(const Path& file);

// Firmware text without its padding; unknown if it is one of the usual placeholders.
std::optional<std::string> firmware_text(std::string_view text);

// From the words for a memory array's error correction, such as "Multi-bit ECC".
std::optional<bool> corrects_errors(std::string_view correction_type);

}  // namespace rigcheck
