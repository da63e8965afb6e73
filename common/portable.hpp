#pragma once

// RIGCHECK_PORTABLE marks a function that the host and GPU kernels share.
#ifdef __CUDACC__
#define RIGCHECK_PORTABLE __host__ __device__
#else
#define RIGCHECK_PORTABLE
#endif

// Unrolls the next loop, which keeps an array that it indexes in registers.
#ifdef __CUDA_ARCH__
#define RIGCHECK_UNROLL _Pragma("unroll")
#else
#define RIGCHECK_UNROLL
#endif
