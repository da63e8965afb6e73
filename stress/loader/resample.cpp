#include "stress/loader/resample.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "stress/loader/decode.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stress/loader/resample.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which compiles this file once for each instruction set.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace rigcheck::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::CappedTag<float, 16>;
using Pixel = hn::CappedTag<float, kPixelBytes>;

// ImageNet's channel statistics, on a scale of 0 to 1.
constexpr std::array kMean{0.485F, 0.456F, 0.406F};
constexpr std::array kDeviation{0.229F, 0.224F, 0.225F};

HWY_INLINE hn::Vec<Wide> widen(const std::uint8_t* bytes) {
  return hn::ConvertTo(
      Wide(), hn::PromoteTo(hn::Rebind<std::int32_t, Wide>(), hn::LoadU(hn::Rebind<std::uint8_t, Wide>(), bytes)));
}

// Down first: it runs on whole vectors, and leaves the slower pass across only kSide rows.
void blend_rows(const RowJob& job) {
  const std::size_t lanes = hn::Lanes(Wide());
  for (std::size_t at = 0; at + kResampleSlack < job.blended.size(); at += 2 * lanes) {
    auto low = hn::Zero(Wide());
    auto high = hn::Zero(Wide());
    for (std::size_t tap = 0; tap < job.rows.size(); ++tap) {
      const auto weight = hn::Set(Wide(), job.row_weights[tap]);
      low = hn::MulAdd(widen(job.rows[tap] + at), weight, low);
      high = hn::MulAdd(widen(job.rows[tap] + at + lanes), weight, high);
    }
    hn::StoreU(low, Wide(), &job.blended[at]);
    hn::StoreU(high, Wide(), &job.blended[at + lanes]);
  }
}

// The usual numbers of taps are compiled in, so that their loops unroll. 0 stands for any.
template <unsigned kTaps>
void blend_across(const RowJob& job, float* pixels) {
  const std::size_t taps = kTaps == 0 ? job.across.taps : kTaps;
  const unsigned* first = job.across.first.data();
  const float* weights = job.across.weights.data();
  const float* blended = job.blended.data();
  for (std::size_t x = 0; x < kSide; ++x, weights += taps) {
    for (std::size_t channel = 0; channel < kPixelBytes; channel += hn::Lanes(Pixel())) {
      const float* source = blended + (std::size_t{first[x]} * kPixelBytes) + channel;
      auto sum = hn::Zero(Pixel());
#pragma GCC unroll 5
      for (std::size_t tap = 0; tap < taps; ++tap) {
        sum = hn::MulAdd(hn::LoadU(Pixel(), source + (tap * kPixelBytes)), hn::Set(Pixel(), weights[tap]), sum);
      }
      hn::Store(sum, Pixel(), pixels + (x * kPixelBytes) + channel);
    }
  }
}

HWY_INLINE void store_normalised(hn::Vec<Wide> values, std::size_t channel, float* red) {
  const auto scale = hn::Set(Wide(), 1 / (255 * kDeviation[channel]));
  const auto shift = hn::Set(Wide(), -kMean[channel] / kDeviation[channel]);
  hn::StoreU(hn::MulAdd(values, scale, shift), Wide(), red + (channel * kSide * kSide));
}

}  // namespace

void resample_for_target(const RowJob& job) {
  constexpr std::array kAcross{blend_across<0>, blend_across<1>, blend_across<2>,
                               blend_across<3>, blend_across<4>, blend_across<5>};
  alignas(64) std::array<float, std::size_t{kSide} * kPixelBytes> pixels;  // NOLINT(*-member-init): filled next
  blend_rows(job);
  kAcross[job.across.taps < kAcross.size() ? job.across.taps : 0](job, pixels.data());
  for (std::size_t x = 0; x < kSide; x += hn::Lanes(Wide())) {
    hn::Vec<Wide> red;
    hn::Vec<Wide> green;
    hn::Vec<Wide> blue;
    hn::Vec<Wide> unused;
    hn::LoadInterleaved4(Wide(), &pixels[x * kPixelBytes], red, green, blue, unused);
    store_normalised(red, 0, job.red_row + x);
    store_normalised(green, 1, job.red_row + x);
    store_normalised(blue, 2, job.red_row + x);
  }
}

}  // namespace rigcheck::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rigcheck {

HWY_EXPORT(resample_for_target);

void resample_row(const RowJob& job) { HWY_DYNAMIC_DISPATCH(resample_for_target)(job); }

Filter::Filter(unsigned length, bool mirrored) : first(kSide) {
  const double scale = static_cast<double>(length) / kSide;
  const double reach = std::max(scale, 1.0);
  taps = std::min(length, static_cast<unsigned>(std::ceil(2 * reach)));
  weights.resize(std::size_t{kSide} * taps);
  for (unsigned output = 0; output < kSide; ++output) {
    const double centre = (((mirrored ? kSide - 1 - output : output) + 0.5) * scale) - 0.5;
    first[output] = static_cast<unsigned>(std::clamp<double>(std::floor(centre - reach) + 1, 0, length - taps));
    const auto mine = std::span(weights).subspan(std::size_t{output} * taps, taps);
    float sum = 0;
    for (unsigned tap = 0; tap < taps; ++tap) {
      mine[tap] = static_cast<float>(std::max(0.0, reach - std::abs(first[output] + tap - centre)));
      sum += mine[tap];
    }
    std::ranges::for_each(mine, [scale = 1 / sum](float& weight) { weight *= scale; });
  }
}

}  // namespace rigcheck
#endif
