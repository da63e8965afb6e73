#pragma once

// Marks a function that the host and GPU kernels share.
#ifdef __CUDACC__
#define RIGCHECK_PORTABLE __host__ __device__
#else
#define RIGCHECK_PORTABLE
#endif
