// Offsets are those of JEDEC's SPD annexes for DDR4 and DDR5, and of XMP 2.0, XMP 3.0 and EXPO.
#include "probes/spd.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "common/handles.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

// The SMBus moves a few kilobytes a second, so only the bytes that matter are read.
class Image {
 public:
  explicit Image(const Path& file) : file_(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {}

  [[nodiscard]] std::string text(off_t offset, std::size_t length) const {
    std::string bytes(length, '\0');
    return pread(file_.get(), bytes.data(), length, offset) == std::ssize(bytes) ? bytes : "";
  }
  [[nodiscard]] unsigned byte(off_t offset) const { return static_cast<unsigned char>(text(offset, 1)[0]); }
  [[nodiscard]] int word(off_t offset) const { return static_cast<int>(byte(offset) + (256 * byte(offset + 1))); }
  [[nodiscard]] bool has_bit(off_t offset, unsigned bit) const { return ((byte(offset) >> bit) & 1U) != 0; }

  // DDR4 gives a clock period in steps of 125 ps, and a signed correction.
  [[nodiscard]] int period(off_t coarse, off_t fine) const {
    return (125 * static_cast<int>(byte(coarse))) + static_cast<std::int8_t>(byte(fine));
  }

 private:
  Fd file_;
};

// Periods are whole picoseconds, so the speed is rounded to its step.
int speed(int period, double step) {
  return period < 100 ? 0 : static_cast<int>(std::lround(std::round(2e6 / period / step) * step));
}

constexpr std::string_view kXmp = "\x0c\x4a";

Spd read_ddr4(const Image& image) {
  constexpr double kStep = 200.0 / 3;
  Spd spd{.generation = 4, .part_number = image.text(329, 20), .jedec_mts = speed(image.period(18, 125), kStep)};
  for (const int profile : {0, 1}) {
    if (image.text(384, 2) == kXmp && image.has_bit(386, profile)) {
      spd.rated_mts = std::max(spd.rated_mts, speed(image.period(396 + (47 * profile), 431 + (47 * profile)), kStep));
    }
  }
  return spd;
}

Spd read_ddr5(const Image& image) {
  constexpr double kStep = 200;
  Spd spd{.generation = 5, .part_number = image.text(521, 30), .jedec_mts = speed(image.word(20), kStep)};
  for (const int profile : {0, 1}) {
    if (image.text(640, 2) == kXmp && image.has_bit(643, profile)) {
      spd.rated_mts = std::max(spd.rated_mts, speed(image.word(709 + (64 * profile)), kStep));
    }
    if (image.text(832, 4) == "EXPO" && image.has_bit(837, 4 * profile)) {
      spd.rated_mts = std::max(spd.rated_mts, speed(image.word(846 + (40 * profile)), kStep));
    }
  }
  return spd;
}

}  // namespace

std::optional<Spd> read_spd(const Path& file) {
  const Image image(file);
  const unsigned type = image.byte(2);
  if ((type != 0x0c && type != 0x12) || image.text(type == 0x0c ? 511 : 1023, 1).empty()) {
    return {};
  }
  Spd spd = type == 0x0c ? read_ddr4(image) : read_ddr5(image);
  spd.part_number = trim(split(spd.part_number, '\0').front());
  spd.rated_mts = std::max(spd.rated_mts, spd.jedec_mts);
  return spd.jedec_mts == 0 ? std::nullopt : std::optional(spd);
}

std::vector<Spd> read_spds(const SystemRoot& root) {
  std::vector<Spd> found;
  for (const Path driver : {"/sys/bus/i2c/drivers/ee1004", "/sys/bus/i2c/drivers/spd5118"}) {
    for (const std::string& device : root.list(driver)) {
      if (const auto spd = read_spd(root.at(driver / device / "eeprom"))) {
        found.push_back(*spd);
      }
    }
  }
  return found;
}

}  // namespace rigcheck
