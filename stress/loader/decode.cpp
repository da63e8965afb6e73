#include "stress/loader/decode.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string_view>
#include <vector>

#include "common/handles.hpp"
#include "stress/loader/jpeg_errors.hpp"

namespace rigcheck {
namespace {

constexpr std::string_view kJpegMagic = "\xff\xd8\xff";
constexpr std::string_view kPngMagic = "\x89PNG";
constexpr std::uint64_t kMostPixels = 1'000'000'000;
constexpr Bytes kMostWholeImageBytes = 512_MiB;  // progressive JPEGs and PNGs are held whole
constexpr int kMostScans = 200;

bool starts_with(std::span<const std::byte> file, std::string_view magic) {
  const auto text = view_as<const char>(file);
  return std::string_view(text.begin(), text.end()).starts_with(magic);
}

// Photoshop, which writes nearly all CMYK files, stores the inks inverted.
void cmyk_to_rgb(std::span<std::uint8_t> strip) {
  for (auto& [red, green, blue, black] : view_as<std::array<std::uint8_t, kPixelBytes>>(strip)) {
    for (std::uint8_t* ink : {&red, &green, &blue}) {
      *ink = static_cast<std::uint8_t>(*ink * black / 255);
    }
  }
}

// A progressive file is read whole before its first row comes out.
void on_progress(j_common_ptr common) {
  const auto* codec = reinterpret_cast<j_decompress_ptr>(common);
  if (codec->input_scan_number > kMostScans) {
    throw BadImage("too many scans");
  }
  if (codec->output_scanline == 0 && codec->input_iMCU_row % 32 == 31) {
    static_cast<StripSink*>(common->client_data)->still_working();
  }
}

void decode_jpeg(std::span<const std::byte> file, StripSink& sink) {
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{.progress_monitor = on_progress};
  jpeg_decompress_struct codec{.err = throwing(errors), .client_data = &sink};
  jpeg_create_decompress(&codec);
  const std::unique_ptr<jpeg_decompress_struct, decltype(&jpeg_destroy_decompress)> owner(&codec,
                                                                                          jpeg_destroy_decompress);
  codec.progress = &progress;
  codec.mem->max_memory_to_use = kMostWholeImageBytes;
  jpeg_mem_src(&codec, view_as<const unsigned char>(file).data(), file.size());
  jpeg_read_header(&codec, TRUE);
  if (std::uint64_t{codec.image_width} * codec.image_height > kMostPixels) {
    throw BadImage("too large");
  }
  const bool cmyk = codec.num_components == 4;
  codec.out_color_space = cmyk ? JCS_CMYK : JCS_EXT_RGBA;  // RGBX would leave the fourth byte undefined
  jpeg_start_decompress(&codec);
  sink.begin(codec.output_width, codec.output_height);
  const std::size_t row_bytes = std::size_t{codec.output_width} * kPixelBytes;
  while (codec.output_scanline < codec.output_height) {
    const auto strip = sink.next_strip();
    const auto count = static_cast<unsigned>(strip.size() / row_bytes);
    std::array<JSAMPROW, kStripRows> rows{};
    for (unsigned row = 0; row < count; ++row) {
      rows.at(row) = &strip[row * row_bytes];
    }
    for (unsigned done = 0; done < count;) {
      done += jpeg_read_scanlines(&codec, &rows.at(done), count - done);
    }
    if (cmyk) {
      cmyk_to_rgb(strip);
    }
    sink.strip_filled();
  }
}

void decode_png(std::span<const std::byte> file, StripSink& sink) {
  png_image image{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&image, png_image_free);
  if (png_image_begin_read_from_memory(&image, file.data(), file.size()) == 0 ||
      Bytes{image.width} * image.height * kPixelBytes > kMostWholeImageBytes / 4) {  // one call, with no sign of life
    throw BadImage("not a usable PNG");
  }
  image.format = PNG_FORMAT_RGBA;
  std::vector<std::uint8_t> pixels(Bytes{image.width} * image.height * kPixelBytes);
  if (png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr) == 0) {
    throw BadImage("a damaged PNG");
  }
  sink.begin(image.width, image.height);
  for (std::span rest(pixels); !rest.empty();) {
    const auto strip = sink.next_strip();
    std::ranges::copy(rest.first(strip.size()), strip.begin());
    rest = rest.subspan(strip.size());
    sink.strip_filled();
  }
}

}  // namespace

bool looks_like_image(std::span<const std::byte> file) {
  return starts_with(file, kJpegMagic) || starts_with(file, kPngMagic);
}

bool decode_image(std::span<const std::byte> file, StripSink& sink) {
  try {
    (starts_with(file, kPngMagic) ? decode_png : decode_jpeg)(file, sink);
    return true;
  } catch (const BadImage&) {
    return false;
  }
}

}  // namespace rigcheck
