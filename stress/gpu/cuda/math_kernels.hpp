// Kernels that compute: a matrix product that needs no library, and the steps of a convolution around its products.
#pragma once

#include <cstdint>

#include "stress/checks/convolution.hpp"
#include "stress/gpu/cuda/formats.hpp"
#include "stress/gpu/cuda/tally.hpp"

namespace rigcheck {

// C[row][column] is the sum over terms of A[row][term]·B[column][term]: the layout that cuBLAS calls TN.
// C is float, or int32 for int8. Rows and columns are multiples of four.
struct Product {
  Format format = Format::kFp32;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t terms = 0;

  [[nodiscard]] double flops() const { return 2.0 * static_cast<double>(rows * columns * terms); }
};

// On the ordinary FMA units, four by four results to a thread.
struct PlainProduct {
  static constexpr int kSide = 4;

  Product product;
  std::uint64_t a = 0;
  std::uint64_t b = 0;
  std::uint64_t c = 0;

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    const std::int64_t across = product.columns / kSide;
    for (std::int64_t tile = thread.index; tile < product.rows / kSide * across; tile += thread.count) {
      const std::int64_t row = tile / across * kSide;
      const std::int64_t column = tile % across * kSide;
      if (product.format == Format::kFp32) {  // the one that runs as a load, so it is spared the decoding
        multiply<float>(row, column, [](std::uint64_t array, std::int64_t index) { return at<float>(array)[index]; });
      } else if (product.format == Format::kInt8) {
        multiply<int>(row, column,
                      [](std::uint64_t array, std::int64_t index) { return at<std::int8_t>(array)[index]; });
      } else {
        multiply<float>(row, column, [&](std::uint64_t array, std::int64_t index) {
          return decode(product.format, load_code(product.format, array, index));
        });
      }
    }
  }

 private:
  template <class Sum, class Load>
  RIGCHECK_PORTABLE void multiply(std::int64_t row, std::int64_t column, Load load) const {
    Sum sums[kSide * kSide] = {};  // NOLINT(*-avoid-c-arrays): std::array is host code to nvcc
    for (std::int64_t term = 0; term < product.terms; ++term) {
      RIGCHECK_UNROLL
      for (int place = 0; place < kSide * kSide; ++place) {
        sums[place] += load(a, ((row + (place / kSide)) * product.terms) + term) *
                       load(b, ((column + (place % kSide)) * product.terms) + term);
      }
    }
    RIGCHECK_UNROLL
    for (int place = 0; place < kSide * kSide; ++place) {
      at<Sum>(c)[((row + (place / kSide)) * product.columns) + column + (place % kSide)] = sums[place];
    }
  }
};

// im2col and its relatives: lays a tensor out as an operand of one of the three products of a training step.
struct Unfold {
  enum class Into : std::uint8_t {
    kPatches,           // [output pixel][tap, channel], from the input
    kPatchesByElement,  // the same, transposed
    kGradientPatches,   // [input pixel][tap, filter], from the output's gradient
    kGradientByFilter,  // [filter][output pixel]
    kWeightsByChannel,  // [channel][tap, filter]
  };

  ConvShape shape;
  Into into = Into::kPatches;
  Format format = Format::kFp32;  // of two or four bytes
  std::uint64_t from = 0;
  std::uint64_t to = 0;
  int rows = 0;
  int columns = 0;

  // Negative in the padding.
  [[nodiscard]] RIGCHECK_PORTABLE int source(int row, int column) const {
    const auto element = [](int pixel, int depth, int place) { return pixel < 0 ? -1 : (pixel * depth) + place; };
    switch (into) {
      case Into::kPatches:
        return element(shape.source(row, column / shape.channels), shape.channels, column % shape.channels);
      case Into::kPatchesByElement:
        return element(shape.source(column, row / shape.channels), shape.channels, row % shape.channels);
      case Into::kGradientPatches:
        return element(shape.target(row, column / shape.filters), shape.filters, column % shape.filters);
      case Into::kGradientByFilter:
        return element(column, shape.filters, row);
      case Into::kWeightsByChannel:
        return element(column % shape.filters, shape.patch(), (column / shape.filters * shape.channels) + row);
    }
    return -1;
  }

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    for (auto index = static_cast<int>(thread.index); index < rows * columns; index += static_cast<int>(thread.count)) {
      const int place = source(index / columns, index % columns);
      const std::uint32_t code = place < 0 ? 0 : load_code(format, from, place);
      if (size_of(format) == 2) {
        at<std::uint16_t>(to)[index] = static_cast<std::uint16_t>(code);
      } else {
        at<std::uint32_t>(to)[index] = code;
      }
    }
  }
};

// Gradient descent, into weights of full precision.
struct UpdateWeights {
  Format format = Format::kFp32;
  std::int64_t count = 0;
  std::uint64_t weights = 0;
  std::uint64_t gradient = 0;
  std::uint64_t updated = 0;

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    for (std::int64_t index = thread.index; index < count; index += thread.count) {
      at<float>(updated)[index] = decode(format, load_code(format, weights, index)) - at<const float>(gradient)[index];
    }
  }
};

}  // namespace rigcheck
