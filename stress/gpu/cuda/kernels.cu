#include "stress/gpu/cuda/kernels.hpp"

#define RIGCHECK_DEFINE_KERNEL(Kernel)                                                                               \
  extern "C" __global__ __launch_bounds__(rigcheck::kBlockThreads) void run##Kernel(const rigcheck::Kernel kernel) { \
    kernel({(blockIdx.x * blockDim.x) + threadIdx.x, gridDim.x * blockDim.x});                                       \
  }
RIGCHECK_KERNELS(RIGCHECK_DEFINE_KERNEL)
