#pragma once

#include "stress/cpu/onednn.hpp"

namespace rigcheck {

// oneDNN has no fp64 on the CPU. The rows must be a multiple of 12, and the columns of 16.
PackedMatmul plan_fp64_matmul(std::int64_t rows, std::int64_t columns, std::int64_t terms);

}  // namespace rigcheck
