#include "stress/loader/corpus.hpp"

#include <fmt/format.h>

#include <array>
#include <memory>
#include <vector>

#include "common/random.hpp"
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
void paint_row(std::span<JSAMPLE> row, unsigned y, std::uint64_t style, Random& random) {
  const auto wave = [](std::uint64_t phase) {
    return static_cast<int>((phase & 128U) != 0 ? 127 - (phase & 127U) : phase & 127U);
  };
  const int grain = 14 + static_cast<int>(mix(style, y / 24) % 52);
  for (std::size_t x = 0; x < row.size() / 3; ++x) {
    const std::uint64_t bits = random();
    const int speck = static_cast<std::int8_t>(bits) * grain / 128;
    for (unsigned channel = 0; channel < 3; ++channel) {
      const std::uint64_t slopes = style >> (8 * channel);
      const int tint = static_cast<std::int8_t>(bits >> (8 * (channel + 1))) * grain / 512;
      row[(3 * x) + channel] = static_cast<JSAMPLE>(
          std::clamp(64 + wave(((x * (slopes & 7U)) + (y * ((slopes >> 3U) & 7U))) / 3) + speck + tint, 0, 255));
    }
  }
}

void write_image(const Path& file, int index, std::uint64_t seed) {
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
  Random random(seed);
  std::vector<JSAMPLE> row(std::size_t{3} * frame.width);
  while (codec.next_scanline < frame.height) {
    paint_row(row, codec.next_scanline, seed, random);
    JSAMPROW pointer = row.data();
    jpeg_write_scanlines(&codec, &pointer, 1);
  }
  jpeg_finish_compress(&codec);
  write_new_file(file, std::as_bytes(std::span(start, size)));
}

}  // namespace

Path ensure_corpus(const Path& scratch, std::uint64_t seed, const std::function<void()>& beat) {
  Path folder = scratch / "corpus";
  if (!std::filesystem::exists(folder)) {
    const Path unfinished = scratch / "corpus-unfinished";
    std::filesystem::remove_all(unfinished);
    std::filesystem::create_directory(unfinished);
    for (int index = 0; index < kCorpusImages; ++index) {
      write_image(unfinished / fmt::format("{:04}.jpeg", index), index, mix(seed, index));
      beat();
    }
    std::filesystem::rename(unfinished, folder);
  }
  return folder;
}

}  // namespace rigcheck
