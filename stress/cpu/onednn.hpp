#pragma once

// oneDNN behind plain buffers. Its versions 2 and 3 differ only in onednn.cpp.

#include <functional>
#include <span>

#include "configs/profile.hpp"
#include "stress/checks/convolution.hpp"

namespace rigcheck {

enum class CpuPrecision : std::uint8_t { kFp32, kBf16, kInt8 };

// Caps the instruction set. Throws Unsupported if the processor, so capped, has no instructions for the precision.
void require_instructions(CpuPrecision precision, Isa cap);

// C = A·B, all row-major, with B packed beforehand. C is float; for int8, A is unsigned and C is int32.
struct PackedMatmul {
  Bytes packed_bytes = 0;
  std::function<void(void* plain_b, void* packed_b)> pack;
  std::function<void(void* a, void* packed_b, void* c)> multiply;
};
PackedMatmul plan_matmul(CpuPrecision precision, std::int64_t rows, std::int64_t columns, std::int64_t terms);

struct ConvBuffers {
  float* input;
  float* weights;
  float* output_gradient;
  float* output;
  float* input_gradient;
  float* weight_gradient;
};

// The forward pass and both gradients, as separate calls.
std::vector<std::function<void()>> plan_convolution(const ConvShape& shape, const ConvBuffers& buffers);

}  // namespace rigcheck
