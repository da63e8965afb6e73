#pragma once

#include "stress/cpu/onednn.hpp"

namespace rigcheck {

// oneDNN has no fp64 on the CPU. The rows must be a multiple of 6, and the columns of 32.
PackedMatmul plan_fp64_matmul(std::int64_t rows, std::int64_t columns, std::int64_t terms);

}  // namespace rigcheck
