// zlib and zstd round trips. Branchy integer code draws little power, so it runs at the highest boost clocks, and
// decompression is what a degraded core gets wrong first.
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "stress/cpu/computation.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kOriginal = 128_KiB;
constexpr Bytes kRoom = 2 * kOriginal;
constexpr int kUnpackings = 6;  // packing is far slower, and this evens the two out

using In = std::span<const std::byte>;
using Out = std::span<std::byte>;

// Each returns the size of what it wrote, or 0 if the library refused.
struct Codec {
  std::size_t (*pack)(In from, Out to);
  std::size_t (*unpack)(In from, Out to);
};

template <auto kCall>
std::size_t zlib(In from, Out to) {
  uLongf size = to.size();
  const int status = kCall(view_as<Bytef>(to).data(), &size, view_as<const Bytef>(from).data(), from.size());
  if (status == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  return status == Z_OK ? size : 0;
}

std::size_t zstd_size(std::size_t result) {
  if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation) {
    throw std::bad_alloc();
  }
  return ZSTD_isError(result) == 0 ? result : 0;
}

constexpr Codec kZlib{zlib<compress>, zlib<uncompress>};
constexpr Codec kZstd{
    [](In from, Out to) { return zstd_size(ZSTD_compress(to.data(), to.size(), from.data(), from.size(), 3)); },
    [](In from, Out to) { return zstd_size(ZSTD_decompress(to.data(), to.size(), from.data(), from.size())); }};

// Skewed literals between copies of all lengths and distances, so that every path of a decoder is taken.
void write_compressible(Out bytes, std::uint64_t seed) {
  Random random(seed);
  for (std::size_t at = 0; at < bytes.size();) {
    const std::size_t end = std::min(bytes.size(), at + 1 + random.below(2U << random.below(6)));
    const std::size_t distance =
        at == 0 || random.below(3) == 0 ? 0 : 1 + random.below(std::min<std::size_t>(at, 2U << random.below(15)));
    for (; at < end; ++at) {
      bytes[at] = distance == 0 ? static_cast<std::byte>(random.below(2U << random.below(8))) : bytes[at - distance];
    }
  }
}

class PackAndUnpack final : public Computation {
 public:
  explicit PackAndUnpack(Codec codec) : codec_(codec) { allocate(kOriginal, (kUnpackings * kOriginal) + kRoom); }

  void make_inputs(Draw draw) override { write_compressible(inputs(), draw.seed); }

  Work compute() override {
    const Out room = output().last(kRoom);
    const In packed = room.first(codec_.pack(inputs(), room));
    for (int copy = 0; copy < kUnpackings; ++copy) {
      if (codec_.unpack(packed, unpacked(copy)) != kOriginal) {  // the library's own check failed
        std::ranges::fill(unpacked(copy), std::byte{});
      }
    }
    return {.bytes = kUnpackings * kOriginal};
  }

  [[nodiscard]] std::optional<bool> output_is_right(Draw draw) const override {
    std::vector<std::byte> original(kOriginal);
    write_compressible(original, draw.seed);
    for (int copy = 0; copy < kUnpackings; ++copy) {
      if (!std::ranges::equal(original, unpacked(copy))) {
        return false;
      }
    }
    return true;
  }

 private:
  [[nodiscard]] Out unpacked(int copy) const { return output().subspan(copy * kOriginal, kOriginal); }

  Codec codec_;
};

// Several streams, or the branch predictor would learn the one.
std::unique_ptr<Workload> make_round_trips(Context& context, Codec codec) {
  std::vector<std::unique_ptr<Computation>> trips(2);
  std::ranges::generate(trips, [&] { return std::make_unique<PackAndUnpack>(codec); });
  return repeat(context, std::move(trips));
}

}  // namespace

std::unique_ptr<Workload> make_zlib(Context& context) { return make_round_trips(context, kZlib); }
std::unique_ptr<Workload> make_zstd(Context& context) { return make_round_trips(context, kZstd); }

}  // namespace rigcheck
