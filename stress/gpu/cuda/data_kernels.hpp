// Kernels that write and check data. A kernel is a struct of its arguments, whose call operator is one thread's work.
#pragma once

#include <cmath>
#include <cstdint>

#include "stress/checks/exact.hpp"
#include "stress/checks/pattern.hpp"
#include "stress/gpu/cuda/formats.hpp"
#include "stress/gpu/cuda/tally.hpp"

namespace rigcheck {

// A range of a card's memory.
struct Region {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  [[nodiscard]] Region part(std::uint64_t offset, std::uint64_t length) const { return {start + offset, length}; }
};

// Sixteen bytes, which is what a thread must move at a time to reach the memory's full speed.
template <class Item>
struct alignas(16) Chunk {
  static constexpr unsigned kItems = 16 / sizeof(Item);
  Item items[kItems];  // NOLINT(*-avoid-c-arrays): std::array is host code to nvcc
};

// The host's memory patterns: checks words if it has a witness, writes them, or both in place.
struct PatternTrip {
  using Pair = Chunk<std::uint64_t>;

  Region region;
  std::uint64_t origin = 0;  // the address that keys the first word
  Fill expect;
  Fill write;
  bool writes = false;
  Witness witness;

  [[nodiscard]] RIGCHECK_PORTABLE std::uint64_t items() const { return region.size / sizeof(Pair); }

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    const Column expected(expect, origin + (thread.index * sizeof(Pair)));
    const Column next(write, origin + (thread.index * sizeof(Pair)));
    Pair* pairs = at<Pair>(region.start);
    const auto visit = [&](std::uint64_t index, const Pair& seen) {
      const std::uint64_t offset = index * sizeof(Pair);
      if (witness.tally != nullptr) {
        const Pair right = expected.pair(origin + offset);
        witness.tally->compare(region.start + offset, right.items[0], seen.items[0]);
        witness.tally->compare(region.start + offset + 8, right.items[1], seen.items[1]);
      }
      if (writes) {
        pairs[index] = next.pair(origin + offset);
      }
      return 1;
    };
    const auto load = [&](std::uint64_t index) {
      return witness.tally != nullptr && index < items() ? pairs[index] : Pair{};
    };
    std::uint64_t visited = 0;
    Pair seen = load(thread.index);
    for (std::uint64_t index = thread.index; index < items(); index += thread.count) {
      const Pair following = load(index + thread.count);  // in flight while this one is handled
      visited += visit(index, seen);
      seen = following;
    }
    witness.sign(thread, visited);
  }

 private:
  // A warp spans one tile, so a thread meets the same two entries of it throughout.
  struct Column {
    static_assert(kWarp * sizeof(Pair) == kTileBytes);

    RIGCHECK_PORTABLE Column(const Fill& fill, std::uint64_t address)
        : first(fill.tile(address / 8 % kTileWords)),
          second(fill.tile((address / 8 % kTileWords) + 1)),
          base(fill.base()),
          stride(fill.stride()) {}

    [[nodiscard]] RIGCHECK_PORTABLE Pair pair(std::uint64_t address) const {
      const std::uint64_t key = base + (address / kTileBytes * stride);
      return {{first ^ key, second ^ key}};
    }

    std::uint64_t first, second, base, stride;
  };
};

// Writes a matrix operand from its seed. With a witness, it first checks what is there.
struct WriteOperand {
  Region region;
  Format format = Format::kFp32;
  SmallIntegers values;
  bool full_entropy = false;  // in place of the small integers
  Witness witness;

  [[nodiscard]] RIGCHECK_PORTABLE std::uint64_t items() const { return region.size / sizeof(std::uint64_t); }

  [[nodiscard]] RIGCHECK_PORTABLE std::uint32_t code(std::uint64_t element) const {
    if (!full_entropy) {
      return encode(format, static_cast<float>(values(element)));
    }
    // Any sign and fraction, at magnitudes from 1/8 to 2, which every format holds and no sum overflows.
    const auto bits = static_cast<std::uint32_t>(mix(~values.seed + element));
    return format == Format::kInt8 ? bits & 0xffU
                                   : encode(format, same_bits<float>((bits & 0x81ffffffU) | 0x3e000000U));
  }

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    const unsigned in_word = 8 / size_of(format);
    std::uint64_t visited = 0;
    for (std::uint64_t index = thread.index; index < items(); index += thread.count, ++visited) {
      std::uint64_t word = 0;
      for (unsigned place = 0; place < in_word; ++place) {
        word |= std::uint64_t{code((index * in_word) + place)} << (8 * size_of(format) * place);
      }
      std::uint64_t& stored = at<std::uint64_t>(region.start)[index];
      if (witness.tally != nullptr) {
        witness.tally->compare(region.start + (8 * index), word, stored);
      }
      stored = word;
    }
    witness.sign(thread, visited);
  }
};

// u'·C·r of a row-major matrix of 32-bit elements (see common/exact.hpp). Elements that cannot be right count as wrong.
struct Checksum {
  enum class Of : std::uint8_t { kWholeFloats, kFloatBits, kIntegers };
  using Quad = Chunk<std::uint32_t>;

  Region region;
  std::uint32_t columns = 0;  // a multiple of four
  Of elements = Of::kFloatBits;
  Witness witness;

  [[nodiscard]] RIGCHECK_PORTABLE std::uint64_t items() const { return region.size / sizeof(Quad); }

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    const std::uint32_t in_row = columns / Quad::kItems;
    std::uint64_t sum = 0;
    std::uint64_t wrong = 0;
    std::uint64_t visited = 0;
    for (std::uint32_t index = thread.index; index < items(); index += thread.count, ++visited) {
      const Quad quad = at<const Quad>(region.start)[index];
      std::uint64_t part = 0;
      for (unsigned place = 0; place < Quad::kItems; ++place) {
        auto number = static_cast<std::int32_t>(quad.items[place]);
        if (elements == Of::kWholeFloats) {
          const auto value = same_bits<float>(number);
          wrong += is_whole(value) ? 0 : 1;
          number = is_whole(value) ? static_cast<std::int32_t>(value) : 0;
        } else if (elements == Of::kFloatBits) {
          wrong += (quad.items[place] & 0x7f800000U) == 0x7f800000U ? 1 : 0;  // infinite or NaN
        }
        part += column_weight((index % in_row * Quad::kItems) + place) * static_cast<std::uint64_t>(number);
      }
      sum += row_weight(index / in_row) * part;
    }
    add_up(witness.tally->sum, sum);
    add_up(witness.tally->wrong, wrong);
    witness.sign(thread, visited);
  }
};

// Moves tallies to pinned host memory and clears them. A copy engine would make them queue behind large transfers.
// It writes each twice, so that damage on the way or in the host's RAM is not taken for a finding.
struct PublishTallies {
  Region tallies;
  std::uint64_t host_copies = 0;

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    const std::uint64_t words = tallies.size / 8;
    for (std::uint64_t index = thread.index; index < words; index += thread.count) {
      std::uint64_t& word = at<std::uint64_t>(tallies.start)[index];
      at<std::uint64_t>(host_copies)[index] = at<std::uint64_t>(host_copies)[words + index] = word;
      word = 0;
    }
  }
};

// How tests plant a fault in a card's memory.
struct FlipBits {
  std::uint64_t mask = 0;
  std::uint64_t address = 0;

  RIGCHECK_PORTABLE void operator()(Thread thread) const {
    if (thread.index == 0) {
      *at<std::uint64_t>(address) ^= mask;
    }
  }
};

}  // namespace rigcheck
