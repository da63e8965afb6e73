// Matrix products on cuBLASLt, which PyTorch runs too. They hold the tensor cores or the FMA units at their peak and
// draw the most power, so they find cards that miscalculate under voltage droop, heat or an overclock.
#include <algorithm>
#include <bit>

#include "stress/gpu/load/recipe.hpp"

namespace rigcheck {
namespace {

constexpr std::int64_t kLargestSide = 4096;
constexpr std::int64_t kLeastTerms = 64;

// How many bits of a sum are exact, and the largest operand that the format holds exactly.
struct Exactness {
  int bits = 24;
  std::uint32_t largest = 127;
};

Exactness exactness(Format format) {
  if (format == Format::kFp8) {
    return {.bits = 13, .largest = 16};  // the accumulator of Ada and Hopper
  }
  return {.bits = format == Format::kInt8 ? 30 : 24};
}

// Square enough to fill the card, and long in its sums, which makes reading the result a small part of the work.
Product largest_product(const Card& card, Format format) {
  const auto multiprocessors = static_cast<unsigned>(card.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  std::int64_t side = std::min<std::int64_t>(kLargestSide, std::bit_floor(64 * multiprocessors));
  while (side > kLeastTerms &&
         static_cast<Bytes>(side * side * ((16 * size_of(format)) + 4)) > card.free_memory() / 8) {
    side /= 2;
  }
  return {
      .format = format, .rows = side, .columns = side, .terms = std::min(4 * side, (1L << exactness(format).bits) / 4)};
}

std::unique_ptr<Workload> make_gemm(Context& context, Format format) {
  Card& card = Card::of(context);
  const Product largest = largest_product(card, format);
  Product product = largest;
  product.terms = kLeastTerms;
  Matmul matmul(card, product);
  const auto operand_bytes = [](const Product& of) { return of.rows * of.terms * size_of(of.format); };
  const Region a = card.allocate(operand_bytes(largest));
  const Region b = card.allocate(operand_bytes(largest));
  const Region c = card.allocate(product.rows * product.columns * sizeof(float));

  // The sums grow while one product still fits a stride. The first call of each also loads its kernel.
  const auto time = [&] { return card.time([&] { matmul(a.start, b.start, c.start); }); };
  while (product.terms < largest.terms && 2 * std::min(time(), time()) <= card.stride()) {
    product.terms *= 2;
    matmul = Matmul(card, product);
  }

  const std::uint32_t bound = exact_bound(product.terms, exactness(format).bits, exactness(format).largest);
  const SmallIntegers left{mix(context.task().seed, 0), bound};
  const SmallIntegers right{mix(context.task().seed, 1), bound};
  const auto element = [product](SmallIntegers values, std::int64_t line, std::int64_t term) {
    return values((line * product.terms) + term);
  };
  return repeat_on_card(
      card, {{.operands = {{a.part(0, operand_bytes(product)), format, left},
                           {b.part(0, operand_bytes(product)), format, right}},
              .results = {{Step::kProduct, c, product.columns}},
              .queue =
                  [matmul, c](auto operands, Matmul::Engine engine) {
                    matmul(operands[0].region.start, operands[1].region.start, c.start, engine);
                  },
              .checksums =
                  [=, &context] {
                    return std::vector{product_checksum(
                        product.rows, product.columns, product.terms,
                        [&](std::int64_t row, std::int64_t term) { return element(left, row, term); },
                        [&](std::int64_t term, std::int64_t column) { return element(right, column, term); },
                        [&] { context.beat(); })};
                  },
              .flops = product.flops()}});
}

}  // namespace

std::unique_ptr<Workload> make_gpu_gemm_bf16(Context& context) { return make_gemm(context, Format::kBf16); }
std::unique_ptr<Workload> make_gpu_gemm_fp16(Context& context) { return make_gemm(context, Format::kFp16); }
std::unique_ptr<Workload> make_gpu_gemm_tf32(Context& context) { return make_gemm(context, Format::kTf32); }
std::unique_ptr<Workload> make_gpu_gemm_fp32(Context& context) { return make_gemm(context, Format::kFp32); }
std::unique_ptr<Workload> make_gpu_gemm_fp8(Context& context) { return make_gemm(context, Format::kFp8); }
std::unique_ptr<Workload> make_gpu_gemm_int8(Context& context) { return make_gemm(context, Format::kInt8); }

}  // namespace rigcheck
