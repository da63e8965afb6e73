#pragma once

#include <cstdint>
#include <span>

namespace rigcheck {

constexpr unsigned kPixelBytes = 4;  // red, green, blue and one unused
constexpr unsigned kStripRows = 16;

// Takes an image strip by strip, so that its size does not set the memory needed.
class StripSink {
 public:
  StripSink() = default;
  StripSink(const StripSink&) = delete;
  StripSink& operator=(const StripSink&) = delete;
  virtual ~StripSink() = default;

  virtual void begin(unsigned width, unsigned height) = 0;
  virtual std::span<std::uint8_t> next_strip() = 0;  // kStripRows whole rows, or what is left
  virtual void strip_filled() = 0;
  virtual void still_working() = 0;
};

// By its first bytes, whatever its name.
bool looks_like_image(std::span<const std::byte> file);

// Fully decodes a JPEG or PNG. False if it is damaged, or too large.
bool decode_image(std::span<const std::byte> file, StripSink& sink);

}  // namespace rigcheck
