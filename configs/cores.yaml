# A defect may show in only one instruction. And a core can pass a day of all-core load and still fail alone, at its
# boost clock.
description: Every instruction on every core, each core alone at boost clocks, then all together, for 40 minutes
stages:
  - name: every instruction
    duration: 12m
    workloads:
      cpu: {kernels: [instructions]}

  - name: one core, light load
    duration: 12m
    shape:
      one-core: {dwell: 10s}  # on each physical core in turn; shortened so that every core gets a turn
    workloads:
      cpu: {kernels: [instructions, light, interpreter, zlib, zstd, hash, churn]}

  - name: one core, AVX2
    duration: 4m
    shape: one-core
    isa: avx2                 # sse4, avx2, avx512 or best; narrower vectors let a core clock higher
    workloads:
      cpu: {kernels: [instructions, gemm-fp32, gemm-fp64, conv]}

  - name: one core, widest vectors
    duration: 4m
    shape: one-core
    workloads:
      cpu: {kernels: [gemm-fp32, gemm-fp64, gemm-bf16, gemm-int8, conv]}

  - name: all cores
    duration: 8m
    workloads:
      cpu: {kernels: all}
