#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>

// Made-up tables and dumps of a small desktop.
namespace rigcheck {

// A type 17 structure of SMBIOS 2.8.
inline std::string memory_device(std::uint16_t mebibytes, std::uint16_t configured, const std::string& strings) {
  std::string bytes(0x28, '\0');
  const auto put = [&](std::size_t offset, auto value) { std::memcpy(&bytes[offset], &value, sizeof value); };
  put(0, std::uint16_t{0x2811});
  put(0x0c, mebibytes);
  put(0x10, std::array<std::uint8_t, 3>{1, 2, 0x1a});
  put(0x15, std::uint16_t{2133});
  put(0x18, std::array<std::uint8_t, 4>{4, 0, 3, 2});
  put(0x20, configured);
  bytes += strings + "||";
  std::ranges::replace(bytes, '|', '\0');
  return bytes;
}

inline std::string smbios_table() {
  return memory_device(0, 0, "DIMM_A1|BANK 0") +
         memory_device(16384, 2134, "DIMM_A2|BANK 1|CMK32GX4M2E3200C16  |SN123");
}

// As `dmidecode --dump-bin` writes it: an entry point of version 3, and the table after it.
inline std::string smbios_dump() {
  std::string entry = "_SM3_";
  entry.resize(0x20);
  entry[0x0c] = static_cast<char>(smbios_table().size());
  entry[0x10] = 0x20;
  return entry + smbios_table();
}

constexpr std::string_view kDmidecodeText = R"(me@rig:~$ sudo dmidecode -t memory
Handle 0x0010, DMI type 16, 23 bytes
Physical Memory Array
	Use: System Memory
	Error Correction Type: Multi-bit ECC
	Number Of Devices: 2

Handle 0x0011, DMI type 17, 40 bytes
Memory Device
	Array Handle: 0x0010
	Size: 8192 MB
	Locator: DIMM 0
	Bank Locator: P0 CHANNEL A
	Type: DDR4
	Speed: 3200 MHz
	Configured Clock Speed: 1600 MHz

Handle 0x0012, DMI type 17, 40 bytes
Memory Device
	Array Handle: 0x0010
	Size: 8 GB
	Locator: DIMM 0
	Bank Locator: P0 CHANNEL B
	Type: DDR4
	Speed: 3200 MHz
	Configured Clock Speed: 1600 MHz
)";

inline std::string ddr4_spd() {
  std::string image(512, '\0');
  image[2] = 0x0c;
  image[18] = 7;
  image[125] = -42;  // 833 ps
  image.replace(329, 8, "NONAME  ");
  image.replace(384, 3, "\x0c\x4a\x01");
  image[396] = 5;
  image[431] = -70;  // 555 ps
  return image;
}

inline std::string ddr5_spd() {
  std::string image(1024, '\0');
  image[2] = 0x12;
  image.replace(20, 2, "\xa0\x01");  // 416 ps
  image.replace(832, 6, "EXPO\x10\x01");
  image.replace(846, 2, "\x4d\x01");  // 333 ps
  return image;
}

}  // namespace rigcheck
