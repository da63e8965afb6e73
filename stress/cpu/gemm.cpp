// Matrix products on oneDNN, which PyTorch runs too. They hold the FMA, VNNI or AMX units at their peak and draw the
// most power, so they find cores that miscalculate under voltage droop or heat.
#include <bit>

#include "stress/cpu/computation.hpp"
#include "stress/cpu/onednn.hpp"

namespace rigcheck {
namespace {

// Small enough for the caches, and long enough in its sums that checking the result costs about 1%.
constexpr std::int64_t kRows = 192;
constexpr std::int64_t kColumns = 256;
constexpr std::int64_t kTerms = 1024;

template <CpuPrecision kPrecision, class Operand, class Sum>
class Gemm final : public Computation {
 public:
  explicit Gemm(std::uint64_t seed)
      : values_{seed, exact_bound(kTerms, 24, 127)}, matmul_(plan_matmul(kPrecision, kRows, kColumns, kTerms)) {
    allocate(kLeftBytes + matmul_.packed_bytes, kRows * kColumns * sizeof(Sum));
  }

  void make_inputs() override {
    const auto a = view_as<Operand>(inputs());
    std::vector<Operand> b(kTerms * kColumns);
    for (std::int64_t term = 0; term < kTerms; ++term) {
      for (std::int64_t row = 0; row < kRows; ++row) {
        a[(row * kTerms) + term] = encode(left(row, term));
      }
      for (std::int64_t column = 0; column < kColumns; ++column) {
        b[(term * kColumns) + column] = encode(right(term, column));
      }
    }
    matmul_.pack(b.data(), &inputs()[kLeftBytes]);
  }

  Work compute() override {
    matmul_.multiply(inputs().data(), &inputs()[kLeftBytes], output().data());
    return {.flops = 2.0 * kRows * kColumns * kTerms};
  }

  [[nodiscard]] bool output_is_right() const override {
    return matrix_checksum(view_as<const Sum>(output()), kColumns) ==
           product_checksum(kRows, kColumns, kTerms, std::bind_front(&Gemm::left, this),
                            std::bind_front(&Gemm::right, this), [] {});
  }

 private:
  static constexpr Bytes kLeftBytes = kRows * kTerms * sizeof(Operand);

  static Operand encode(int value) {
    if constexpr (kPrecision == CpuPrecision::kBf16) {
      return static_cast<Operand>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16U);
    }
    return static_cast<Operand>(value);
  }

  [[nodiscard]] int left(std::int64_t row, std::int64_t term) const {
    const int value = values_((row * kTerms) + term);
    return kPrecision == CpuPrecision::kInt8 ? std::abs(value) : value;
  }
  [[nodiscard]] int right(std::int64_t term, std::int64_t column) const {
    return values_(((kRows + column) * kTerms) + term);
  }

  SmallIntegers values_;
  PackedMatmul matmul_;
};

template <CpuPrecision kPrecision, class Operand, class Sum>
std::unique_ptr<Workload> make_gemm(Context& context) {
  require_instructions(kPrecision, context.settings().isa);
  return repeat(context, std::make_unique<Gemm<kPrecision, Operand, Sum>>(context.task().seed));
}

}  // namespace

std::unique_ptr<Workload> make_gemm_fp32(Context& context) {
  return make_gemm<CpuPrecision::kFp32, float, float>(context);
}
std::unique_ptr<Workload> make_gemm_bf16(Context& context) {
  return make_gemm<CpuPrecision::kBf16, std::uint16_t, float>(context);
}
std::unique_ptr<Workload> make_gemm_int8(Context& context) {
  return make_gemm<CpuPrecision::kInt8, std::int8_t, std::int32_t>(context);
}

}  // namespace rigcheck
