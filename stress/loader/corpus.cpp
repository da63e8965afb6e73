#include "stress/loader/corpus.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <vector>

#include "common/random.hpp"
#include "common/text.hpp"
#include "stress/loader/jpeg_errors.hpp"

namespace rigcheck {
namespace {

struct Frame {
  unsigned width;
  unsigned height;
};

// The usual frames of photographs that were scaled for the web.
constexpr std::array kFrames{Frame{500, 375}, Frame{500, 333}, Frame{375, 500}, Frame{500, 375},
                             Frame{640, 480}, Frame{333, 500}, Frame{500, 400}, Frame{400, 300}};

// Colour waves with grain. The grain sets the file size, and differs between bands as detail does in a photograph.
// Painting each pixel would take longer than encoding it, so rows are cut from a few long lines.
class Texture {
 public:
  explicit Texture(std::uint64_t seed) {
    Random random(seed);
    for (std::size_t level = 0; level < lines_.size(); ++level) {
      const int grain = 16 + (7 * static_cast<int>(level));
      for (std::size_t x = 0; x < kWavelength * (kWaves + 2); ++x) {
        const std::uint64_t bits = random();
        const int speck = static_cast<std::int8_t>(bits) * grain / 128;
        for (unsigned channel = 1; channel <= 3; ++channel) {
          const int wave = std::abs(128 - static_cast<int>(x * channel * 256 / kWavelength % 256));
          const int tint = static_cast<std::int8_t>(bits >> (8 * channel)) * grain / 512;
          lines_.at(level).push_back(static_cast<JSAMPLE>(std::clamp(64 + wave + speck + tint, 0, 255)));
        }
      }
    }
  }

  // Whole waves further on, the colours are the same and the grain is not.
  JSAMPROW row(unsigned y, std::uint64_t style) {
    const std::size_t phase = ((style >> 8U) + (y * (style % 4))) % kWavelength;
    return &lines_.at(mix(style, y / 24) % lines_.size())[3 * (phase + (kWavelength * (mix(~style, y) % kWaves)))];
  }

 private:
  static constexpr std::size_t kWavelength = 768;  // pixels, which is more than any frame is wide
  static constexpr std::size_t kWaves = 128;

  std::array<std::vector<JSAMPLE>, 8> lines_;
};

void write_image(const Folder& folder, int index, Texture& texture, std::uint64_t seed) {
  const Frame frame = kFrames.at(index % kFrames.size());
  std::vector<unsigned char> encoded(kMostCorpusBytes / 64);  // never outgrown, so libjpeg allocates no other
  unsigned char* start = encoded.data();
  unsigned long size = encoded.size();
  jpeg_error_mgr errors{};
  jpeg_compress_struct codec{.err = throwing(errors)};
  jpeg_create_compress(&codec);
  const std::unique_ptr<jpeg_compress_struct, decltype(&jpeg_destroy_compress)> owner(&codec, jpeg_destroy_compress);
  jpeg_mem_dest(&codec, &start, &size);
  codec.image_width = frame.width;
  codec.image_height = frame.height;
  codec.input_components = 3;
  codec.in_color_space = JCS_RGB;
  jpeg_set_defaults(&codec);
  jpeg_set_quality(&codec, 92, TRUE);
  if (index % 61 == 7) {
    jpeg_set_colorspace(&codec, JCS_GRAYSCALE);
  } else if (index % 3 == 0) {  // full-resolution colour
    codec.comp_info->h_samp_factor = 1;
    codec.comp_info->v_samp_factor = 1;
  }
  if (index % 61 == 11) {
    jpeg_simple_progression(&codec);
  }
  jpeg_start_compress(&codec, TRUE);

  while (codec.next_scanline < frame.height) {
    JSAMPROW row = texture.row(codec.next_scanline, seed);
    jpeg_write_scanlines(&codec, &row, 1);
  }
  jpeg_finish_compress(&codec);
  const auto bytes = std::as_bytes(std::span(start, size));
  folder.write_new(fmt::format("{:04}-{}-{:016x}.jpeg", index, size, digest(bytes)), bytes);
}

}  // namespace

GeneratedFile generated_file(const Path& path) {
  const std::string stem = path.stem();
  const auto fields = split(stem, '-');
  return fields.size() != 3
             ? GeneratedFile{}
             : GeneratedFile{to_number<Bytes>(fields[1]).value_or(0), to_number<Digest>(fields[2], 16).value_or(0)};
}

Path ensure_corpus(const Folder& scratch, std::uint64_t seed, const std::function<void()>& beat) {
  if (!std::filesystem::exists(scratch.at("corpus"))) {
    std::filesystem::remove_all(scratch.at("unfinished"));
    const Folder unfinished = scratch.inner("unfinished");
    Texture texture(seed);
    for (int index = 0; index < kCorpusImages; ++index) {
      write_image(unfinished, index, texture, mix(seed, index));
      beat();
    }
    std::filesystem::rename(scratch.at("unfinished"), scratch.at("corpus"));
  }
  return scratch.name() / "corpus";
}

}  // namespace rigcheck
