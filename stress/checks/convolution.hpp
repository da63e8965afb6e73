#pragma once

#include <cstdint>

#include "common/portable.hpp"

namespace rigcheck {

// A square convolution with "same" padding. Activations are [image][y][x][channel] and weights are
// [filter][y][x][channel], so that each pass is a matrix product.
struct ConvShape {
  int images = 1;
  int size = 1;
  int channels = 1;
  int filters = 1;
  int kernel = 1;
  int stride = 1;

  RIGCHECK_PORTABLE constexpr int padding() const { return kernel / 2; }
  RIGCHECK_PORTABLE constexpr int output_size() const { return ((size + (2 * padding()) - kernel) / stride) + 1; }
  RIGCHECK_PORTABLE constexpr int input_pixels() const { return images * size * size; }
  RIGCHECK_PORTABLE constexpr int output_pixels() const { return images * output_size() * output_size(); }
  RIGCHECK_PORTABLE constexpr int taps() const { return kernel * kernel; }
  RIGCHECK_PORTABLE constexpr int patch() const { return taps() * channels; }

  RIGCHECK_PORTABLE constexpr std::int64_t inputs() const { return std::int64_t{input_pixels()} * channels; }
  RIGCHECK_PORTABLE constexpr std::int64_t outputs() const { return std::int64_t{output_pixels()} * filters; }
  RIGCHECK_PORTABLE constexpr std::int64_t weights() const { return std::int64_t{filters} * patch(); }

  // Of the forward pass and both gradients.
  constexpr double training_flops() const { return 3 * 2.0 * static_cast<double>(outputs()) * patch(); }

  // The input pixel under one tap of an output pixel, or -1 in the padding.
  RIGCHECK_PORTABLE constexpr int source(int output_pixel, int tap) const {
    const int side = output_size();
    const int y = (output_pixel / side % side * stride) + (tap / kernel) - padding();
    const int x = (output_pixel % side * stride) + (tap % kernel) - padding();
    return y < 0 || y >= size || x < 0 || x >= size ? -1 : (((output_pixel / (side * side) * size) + y) * size) + x;
  }

  // The output pixel that has an input pixel under this tap, or -1 if none has.
  RIGCHECK_PORTABLE constexpr int target(int input_pixel, int tap) const {
    const int side = output_size();
    const int y = (input_pixel / size % size) + padding() - (tap / kernel);
    const int x = (input_pixel % size) + padding() - (tap % kernel);
    if (y < 0 || x < 0 || y % stride != 0 || x % stride != 0 || y / stride >= side || x / stride >= side) {
      return -1;
    }
    return (((input_pixel / (size * size) * side) + (y / stride)) * side) + (x / stride);
  }
};

}  // namespace rigcheck
