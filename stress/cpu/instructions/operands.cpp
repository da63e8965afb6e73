#include "stress/cpu/instructions/operands.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "common/handles.hpp"
#include "common/random.hpp"

namespace rigcheck::instructions {
namespace {

__extension__ using Wide = unsigned __int128;

// Class 0 is the ordinary one.
constexpr unsigned kClasses = 8;

constexpr std::uint64_t ones(std::uint64_t bits) { return bits >= 64 ? UINT64_MAX : (std::uint64_t{1} << bits) - 1; }

// From 0 to `bound` - 1, without the cost of a division.
std::uint64_t pick(std::uint64_t choice, std::uint64_t bound) { return ((choice >> 32U) * bound) >> 32U; }

std::uint64_t integer_of(unsigned kind, unsigned bits, Random& random) {
  const std::uint64_t any = random();
  switch (kind) {
    case 0:
      return any;
    case 1:  // as a shift count, it reaches just past the width
      return pick(any, bits + 2);
    case 2:
      return -pick(any, bits + 2);
    case 3:
      return std::uint64_t{1} << pick(any, bits);
    case 4:  // the longest carries
      return ones(pick(any, bits + 1)) ^ -(any & 1U);
    case 5:
      return (any & random() & random()) ^ -(any & 1U);
    case 6:
      return any & ones(1 + pick(random(), bits));
    default:
      return std::array<std::uint64_t, 5>{0, 1, UINT64_MAX, ones(bits - 1), ~ones(bits - 1)}.at(pick(any, 5));
  }
}

struct Format {
  unsigned exponent_bits;
  unsigned fraction_bits;
};
constexpr Format kExtended{15, 63};

struct Float {
  std::uint64_t exponent;
  std::uint64_t fraction;
};

Float float_of(unsigned kind, Format format, std::uint64_t choice, std::uint64_t fraction) {
  const std::uint64_t top = ones(format.exponent_bits);
  const std::uint64_t bias = top / 2;
  const std::uint64_t near_one = bias - 3 + pick(choice, 7);
  const std::uint64_t shift = pick(choice << 32U, format.fraction_bits);
  switch (kind) {
    case 0:
      return {near_one, fraction};
    case 1:  // any size
      return {1 + pick(choice, top - 1), fraction};
    case 2:  // huge
      return {top - 1 - pick(choice, bias * 3 / 4), fraction};
    case 3:  // tiny
      return {1 + pick(choice, bias * 3 / 4), fraction};
    case 4:  // subnormal
      return {0, (fraction >> shift) | 1U};
    case 5:  // it ends in zeros or ones, which gives exact results, ties and long carries
      return {near_one, (choice & 2U) != 0 ? fraction & ~ones(shift) : fraction | ones(shift)};
    case 6:  // in the range of an integer
      return {bias + pick(choice, std::min<std::uint64_t>(bias, 65)), fraction};
    default:  // zero, one, infinity, a NaN, the smallest and the largest
      return std::array<Float, 6>{
          {{0, 0}, {bias, 0}, {top, 0}, {top, fraction | 1U}, {1, 0}, {top - 1, ones(format.fraction_bits)}}}
          .at(pick(choice, 6));
  }
}

Wide float_bits(unsigned kind, Format format, Random& random) {
  const std::uint64_t choice = random();
  const Float value = float_of(kind, format, choice, random() & ones(format.fraction_bits));
  Wide upper = ((choice & 1U) << format.exponent_bits) | value.exponent;
  if (format.fraction_bits == kExtended.fraction_bits) {  // it stores the leading one
    upper = (upper << 1U) | (value.exponent != 0 ? 1U : 0U);
  }
  return (upper << format.fraction_bits) | value.fraction;
}

// Half of the rows are ordinary, an eighth are of one other class, and in the rest each lane has its own.
template <class Lane, class Draw>
void fill_rows(std::span<std::byte> rows, Random& random, Classes classes, const Draw& draw) {
  const auto lanes = view_as<Lane>(rows);
  constexpr std::size_t kLanes = kRowBytes / sizeof(Lane);
  for (std::size_t first = 0; first < lanes.size(); first += kLanes) {
    const std::uint64_t style = classes == Classes::kOrdinary ? 0 : random() % 8;
    const auto row_class = static_cast<unsigned>(style < 4 ? 0 : random() % kClasses);
    for (Lane& lane : lanes.subspan(first, kLanes)) {
      lane = static_cast<Lane>(draw(style <= 4 ? row_class : random() % kClasses));
    }
  }
}

template <class Lane>
void fill_integers(std::span<std::byte> rows, Random& random, Classes classes) {
  fill_rows<Lane>(rows, random, classes, [&](unsigned kind) { return integer_of(kind, 8 * sizeof(Lane), random); });
}

template <class Lane>
void fill_floats(std::span<std::byte> rows, Random& random, Classes classes, Format format) {
  fill_rows<Lane>(rows, random, classes, [&](unsigned kind) { return float_bits(kind, format, random); });
}

template <class Lane>
void fill_indexes(std::span<std::byte> rows, Random& random) {
  std::ranges::generate(view_as<Lane>(rows), [&] { return pick(random(), kLargestIndex + 1); });
}

// The dividend is made from a quotient that fits.
Division division_of(unsigned bits, bool is_signed, Random& random) {
  const auto draw = [&] {
    const Wide value = integer_of(random() % 2 == 0 ? 0 : random() % kClasses, bits, random) & ones(bits);
    return is_signed && (value >> (bits - 1)) != 0 ? value - (Wide{1} << bits) : value;
  };
  const auto is_negative = [&](Wide value) { return is_signed && (value >> 127U) != 0; };
  const Wide divisor = std::max<Wide>(draw(), 1);
  const Wide product = draw() * divisor;
  const Wide remainder = random() % static_cast<std::uint64_t>(is_negative(divisor) ? -divisor : divisor);
  const Wide dividend = is_negative(product) ? product - remainder : product + remainder;
  const std::uint64_t low = static_cast<std::uint64_t>(divisor) & ones(bits);
  return {.divisor = bits == 8 ? low * 0x101 : low,  // for a divisor in CH too
          .rax = static_cast<std::uint64_t>(dividend),
          .rdx = static_cast<std::uint64_t>(dividend >> bits)};
}

void fill_divisions(Pool pool, std::span<std::byte> rows, Random& random) {
  const unsigned width = (static_cast<unsigned>(pool) - static_cast<unsigned>(Pool::kDivision8)) % 4;
  for (Bytes row = 0; row < rows.size(); row += kRowBytes) {
    std::ranges::fill(rows.subspan(row, kRowBytes), std::byte{});
    view_as<Division>(rows.subspan(row)).front() = division_of(8U << width, pool >= Pool::kSignedDivision8, random);
  }
}

// The pools of one family double in width.
Pool by_width(Pool first, Bytes first_width, Bytes width) {
  return static_cast<Pool>(static_cast<int>(first) + std::countr_zero(std::bit_ceil(width) / first_width));
}

}  // namespace

Pool integer_pool(Bytes lane) { return by_width(Pool::kInt8, 1, std::clamp<Bytes>(lane, 1, 8)); }
Pool float_pool(Bytes lane) { return by_width(Pool::kFloat16, 2, std::clamp<Bytes>(lane, 2, 16)); }
Pool division_pool(Bytes operand, bool is_signed) {
  return by_width(is_signed ? Pool::kSignedDivision8 : Pool::kDivision8, 1, operand);
}

void fill_pool(Pool pool, std::span<std::byte> rows, std::uint64_t seed, Classes classes) {
  Random random(mix(seed, static_cast<std::uint64_t>(pool)));
  switch (pool) {
    case Pool::kInt8:
      fill_integers<std::uint8_t>(rows, random, classes);
      break;
    case Pool::kInt16:
      fill_integers<std::uint16_t>(rows, random, classes);
      break;
    case Pool::kInt32:
      fill_integers<std::uint32_t>(rows, random, classes);
      break;
    case Pool::kInt64:
      fill_integers<std::uint64_t>(rows, random, classes);
      break;
    case Pool::kFloat16:
      fill_floats<std::uint16_t>(rows, random, classes, {5, 10});
      break;
    case Pool::kFloat32:
      fill_floats<std::uint32_t>(rows, random, classes, {8, 23});
      break;
    case Pool::kFloat64:
      fill_floats<std::uint64_t>(rows, random, classes, {11, 52});
      break;
    case Pool::kFloat80:
      fill_floats<Wide>(rows, random, classes, kExtended);
      break;
    case Pool::kIndex32:
      fill_indexes<std::uint32_t>(rows, random);
      break;
    case Pool::kIndex64:
      fill_indexes<std::uint64_t>(rows, random);
      break;
    default:
      fill_divisions(pool, rows, random);
  }
}

}  // namespace rigcheck::instructions
