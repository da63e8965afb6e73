#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace rigcheck {

constexpr unsigned kSide = 224;
constexpr std::size_t kResampleSlack = 64;  // elements that the loops may touch past the end of a row

// Bilinear weights from `length` source pixels to kSide, widened when shrinking so that none is skipped.
struct Filter {
  Filter() = default;
  Filter(unsigned length, bool mirrored);

  unsigned taps = 0;
  std::vector<unsigned> first;  // for each output, its first source pixel
  std::vector<float> weights;   // and its `taps` weights
};

// Makes one row of a normalised, planar 3 x kSide x kSide tensor from the source rows under it.
struct RowJob {
  std::span<const std::uint8_t* const> rows;  // each from the crop's left edge
  const float* row_weights;
  const Filter& across;
  std::span<float> blended;  // room for one row of the crop, plus slack
  float* red_row;            // in the tensor
};
void resample_row(const RowJob& job);

}  // namespace rigcheck
