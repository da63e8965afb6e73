// A cuBLASLt that multiplies on the host, going by its descriptors alone.
//
// Faults: product-bit, product-nan, product-dropped, operand-bit, and product-rounded, which is a library's own doing.
#include <cublasLt.h>

#include <cmath>
#include <cstring>
#include <map>

#include "stress/gpu/cuda/formats.hpp"
#include "tests/fakes/settings.hpp"
#include "tests/fakes/streams.hpp"

using namespace rigcheck;

namespace {

struct Layout {
  cudaDataType type;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t stride;
};

struct Operation {
  cudaDataType scale;
  std::int32_t first = CUBLAS_OP_N;
};

// The opaque structures have room for ours.
template <class Opaque, class Value>
cublasStatus_t create(Opaque** handle, const Value& value) {
  static std::deque<Opaque> all;
  static_assert(sizeof value <= sizeof(Opaque));
  *handle = &all.emplace_back();
  std::memcpy(*handle, &value, sizeof value);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Value, class Opaque>
Value& inside(Opaque* handle) {
  return *reinterpret_cast<Value*>(handle);
}

std::vector<float> columns_of(const void* data, const Layout& layout) {
  static const std::map<cudaDataType, Format> formats{{CUDA_R_32F, Format::kFp32},
                                                      {CUDA_R_16F, Format::kFp16},
                                                      {CUDA_R_16BF, Format::kBf16},
                                                      {CUDA_R_8F_E4M3, Format::kFp8},
                                                      {CUDA_R_8I, Format::kInt8}};
  const Format format = formats.at(layout.type);
  std::vector<float> values(layout.rows * layout.columns);
  for (std::int64_t column = 0; column < layout.columns; ++column) {
    for (std::int64_t row = 0; row < layout.rows; ++row) {
      values[(column * layout.rows) + row] =
          decode(format, load_code(format, reinterpret_cast<std::uint64_t>(data), (column * layout.stride) + row));
    }
  }
  return values;
}

// In another order than the plain kernel's, as a real library's is.
__attribute__((target_clones("avx2", "default"))) float dot(const float* one, const float* other, std::int64_t terms) {
  float sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(32)
  for (std::int64_t term = 0; term < terms; ++term) {
    sum += one[term] * other[term];
  }
  return sum;
}

void multiply(const void* a, const Layout& first, const void* b, const Layout& second, void* d, const Layout& result,
              int card) {
  if (fake::strikes("product-dropped", card)) {
    return;
  }
  *static_cast<std::uint8_t*>(const_cast<void*>(a)) ^= fake::strikes("operand-bit", card) ? 0x40U : 0U;
  const auto left = columns_of(a, first);
  const auto right = columns_of(b, second);
  auto* words = static_cast<std::uint32_t*>(d);
  for (std::int64_t column = 0; column < result.columns; ++column) {
    for (std::int64_t row = 0; row < result.rows; ++row) {
      const float sum = dot(&left[row * first.rows], &right[column * first.rows], first.rows);
      words[(column * result.stride) + row] =
          result.type == CUDA_R_32I ? static_cast<std::int32_t>(sum) : same_bits<std::uint32_t>(sum);
    }
  }
  words[5] ^= fake::strikes("product-bit", card) ? 1U : 0U;
  words[5] = fake::strikes("product-nan", card) ? same_bits<std::uint32_t>(NAN) : words[5];
  words[5] = fake::text("FAKE_FAULT") == "product-rounded" ? 0 : words[5];
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-named-parameter)
extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t*) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t, cudaDataType_t scale) {
  return create(operation, Operation{.scale = scale});
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t which,
                                              const void* value, size_t size) {
  if (which != CUBLASLT_MATMUL_DESC_TRANSA || size != sizeof(std::int32_t)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  std::memcpy(&inside<Operation>(operation).first, value, size);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, uint64_t rows,
                                          uint64_t columns, int64_t stride) {
  return create(layout, Layout{.type = type,
                               .rows = static_cast<std::int64_t>(rows),
                               .columns = static_cast<std::int64_t>(columns),
                               .stride = stride});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) { return create(preference, 0); }

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t,
                                                    const void*, size_t) {
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t*,
                                              int* found) {
  const auto& first = inside<Layout>(a);
  const auto& second = inside<Layout>(b);
  const auto& result = inside<Layout>(d);
  *found = 1;
  const bool fits = inside<Operation>(operation).first == CUBLAS_OP_T && first.rows == second.rows &&
                    result.rows == first.columns && result.columns == second.columns && first.stride % 8 == 0;
  return fits ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t first, const void* b, cublasLtMatrixLayout_t second,
                              const void* beta, const void*, cublasLtMatrixLayout_t, void* d,
                              cublasLtMatrixLayout_t result, const cublasLtMatmulAlgo_t*, void*, size_t,
                              cudaStream_t stream) {
  const bool unit = inside<Operation>(operation).scale == CUDA_R_32I ? *static_cast<const int*>(alpha) == 1
                                                                     : *static_cast<const float*>(alpha) == 1;
  if (!unit || *static_cast<const int*>(beta) != 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (stream->context->sticky != CUDA_SUCCESS) {
    return CUBLAS_STATUS_EXECUTION_FAILED;
  }
  stream->queue.emplace_back([=] {
    multiply(a, inside<Layout>(first), b, inside<Layout>(second), d, inside<Layout>(result), stream->context->card);
  });
  return CUBLAS_STATUS_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name,readability-named-parameter)
