// Matrix products, all but fp64 on oneDNN, which PyTorch runs too. They hold the FMA, VNNI or AMX units at their peak
// and draw the most power, so they find cores that miscalculate under voltage droop or heat.
#include <algorithm>
#include <bit>
#include <limits>

#include "stress/checks/vectors.hpp"
#include "stress/cpu/computation.hpp"
#include "stress/cpu/dense_floats.hpp"
#include "stress/cpu/fp64_matmul.hpp"
#include "stress/cpu/onednn.hpp"

namespace rigcheck {
namespace {

// Small enough for the caches, and long enough in its sums that checking the result costs about 1%.
struct ProductShape {
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t terms;
};
constexpr ProductShape kShape{192, 256, 1024};
constexpr ProductShape kFp64Shape{96, 128, 504};  // rows of 512 would all fall into one set of the L1 cache

// A bf16 operand is a std::uint16_t.
template <class Operand, class Sum, ProductShape kSize>
class Gemm final : public Computation {
 public:
  explicit Gemm(PackedMatmul matmul) : matmul_(std::move(matmul)) {
    allocate(kLeftBytes + matmul_.packed_bytes, kRows * kColumns * sizeof(Sum));
  }

  void make_inputs(Draw draw) override {
    if (is_exact(draw)) {
      fill(left(draw), right(draw));
    } else if constexpr (!kIntegers) {
      fill(DenseFloats<Sum>(draw.seed), DenseFloats<Sum>(~draw.seed));
    }
  }

  Work compute() override {
    matmul_.multiply(inputs().data(), &inputs()[kLeftBytes], output().data());
    return {.flops = 2.0 * kRows * kColumns * kTerms};
  }

  [[nodiscard]] std::optional<bool> output_is_right(Draw draw) const override {
    if (!is_exact(draw)) {
      return {};
    }
    const auto a = [values = left(draw)](std::int64_t row, std::int64_t term) { return values((row * kTerms) + term); };
    const auto b = [values = right(draw)](std::int64_t term, std::int64_t column) {
      return values((term * kColumns) + column);
    };
    return matrix_checksum(view_as<const Sum>(output()), kColumns) ==
           product_checksum(kRows, kColumns, kTerms, a, b, [] {});
  }

 private:
  static constexpr std::int64_t kRows = kSize.rows;
  static constexpr std::int64_t kColumns = kSize.columns;
  static constexpr std::int64_t kTerms = kSize.terms;
  static constexpr Bytes kLeftBytes = kRows * kTerms * sizeof(Operand);
  static constexpr bool kIntegers = std::is_integral_v<Sum>;

  static bool is_exact(Draw draw) { return draw.exact || kIntegers; }

  static SmallIntegers right(Draw draw) {
    return {draw.seed, exact_bound(kTerms, std::numeric_limits<Sum>::digits, sizeof(Operand) <= 2 ? 127 : INT32_MAX)};
  }
  static auto left(Draw draw) {
    return [values = right({~draw.seed})](std::uint64_t index) {
      return kIntegers ? std::abs(values(index)) : values(index);
    };
  }

  static Operand encode(auto value) {
    if constexpr (std::is_same_v<Operand, std::uint16_t>) {
      return static_cast<Operand>(std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 16U);
    }
    return static_cast<Operand>(value);
  }

  void fill(const auto& a, const auto& b) {
    const auto rows = view_as<Operand>(inputs().first(kLeftBytes));
    std::ranges::generate(rows, [&, index = 0U]() mutable { return encode(a(index++)); });
    std::vector<Operand> plain(kTerms * kColumns);
    std::ranges::generate(plain, [&, index = 0U]() mutable { return encode(b(index++)); });
    matmul_.pack(plain.data(), &inputs()[kLeftBytes]);
  }

  PackedMatmul matmul_;
};

template <class Operand, class Sum>
std::unique_ptr<Workload> make_on_onednn(Context& context, CpuPrecision precision) {
  require_instructions(precision, context.settings().isa);
  return repeat(context, std::make_unique<Gemm<Operand, Sum, kShape>>(
                             plan_matmul(precision, kShape.rows, kShape.columns, kShape.terms)));
}

}  // namespace

std::unique_ptr<Workload> make_gemm_fp32(Context& context) {
  return make_on_onednn<float, float>(context, CpuPrecision::kFp32);
}
std::unique_ptr<Workload> make_gemm_bf16(Context& context) {
  return make_on_onednn<std::uint16_t, float>(context, CpuPrecision::kBf16);
}
std::unique_ptr<Workload> make_gemm_int8(Context& context) {
  return make_on_onednn<std::int8_t, std::int32_t>(context, CpuPrecision::kInt8);
}
std::unique_ptr<Workload> make_gemm_fp64(Context& context) {
  cap_vectors(context.settings().isa);
  return repeat(context, std::make_unique<Gemm<double, double, kFp64Shape>>(
                             plan_fp64_matmul(kFp64Shape.rows, kFp64Shape.columns, kFp64Shape.terms)));
}

}  // namespace rigcheck
