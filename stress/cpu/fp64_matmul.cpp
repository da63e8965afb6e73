#include "stress/cpu/fp64_matmul.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stress/cpu/fp64_matmul.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which compiles this file once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rigcheck::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, 8>;

// A tile of the product fills three quarters of the registers: 12 of 16, or with AVX-512 24 of 32.
constexpr std::int64_t kLanes = hn::MaxLanes(Tag());
constexpr std::int64_t kTileRows = kLanes == 8 ? 12 : 6;
constexpr std::int64_t kTileVectors = 2;
constexpr std::int64_t kTileColumns = kTileVectors * kLanes;

void multiply_tile(const double* a, const double* panel, double* c, std::int64_t columns, std::int64_t terms) {
  hn::Vec<Tag> sums[kTileRows * kTileVectors];  // NOLINT(*-c-arrays): a vector type is no template argument
#pragma GCC unroll 24
  for (auto& sum : sums) {
    sum = hn::Zero(Tag());
  }
  for (std::int64_t term = 0; term < terms; ++term) {
#pragma GCC unroll 24
    for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
      sums[at] = hn::MulAdd(hn::Set(Tag(), a[(at / kTileVectors * terms) + term]),
                            hn::LoadU(Tag(), &panel[(term * kTileColumns) + (at % kTileVectors * kLanes)]), sums[at]);
    }
  }
#pragma GCC unroll 24
  for (std::int64_t at = 0; at < kTileRows * kTileVectors; ++at) {
    hn::StoreU(sums[at], Tag(), &c[(at / kTileVectors * columns) + (at % kTileVectors * kLanes)]);
  }
}

}  // namespace

// B is packed as panels of one tile's width.
void pack_for_target(const double* b, double* packed, std::int64_t columns, std::int64_t terms) {
  for (std::int64_t column = 0; column < columns; column += kTileColumns) {
    for (std::int64_t term = 0; term < terms; ++term) {
      packed = std::copy_n(&b[(term * columns) + column], kTileColumns, packed);
    }
  }
}

void multiply_for_target(const double* a, const double* packed, double* c, std::int64_t rows, std::int64_t columns,
                         std::int64_t terms) {
  for (std::int64_t column = 0; column < columns; column += kTileColumns) {
    for (std::int64_t row = 0; row < rows; row += kTileRows) {
      multiply_tile(&a[row * terms], &packed[column * terms], &c[(row * columns) + column], columns, terms);
    }
  }
}

}  // namespace rigcheck::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rigcheck {

HWY_EXPORT(pack_for_target);
HWY_EXPORT(multiply_for_target);

PackedMatmul plan_fp64_matmul(std::int64_t rows, std::int64_t columns, std::int64_t terms) {
  const auto numbers = [](void* data) { return static_cast<double*>(data); };
  return {
      .packed_bytes = terms * columns * sizeof(double),
      .pack = [=](void* b,
                  void* packed) { HWY_DYNAMIC_DISPATCH(pack_for_target)(numbers(b), numbers(packed), columns, terms); },
      .multiply =
          [=](void* a, void* b, void* c) {
            HWY_DYNAMIC_DISPATCH(multiply_for_target)(numbers(a), numbers(b), numbers(c), rows, columns, terms);
          }};
}

}  // namespace rigcheck
#endif
