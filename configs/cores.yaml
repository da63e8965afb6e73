# A core can pass a day of all-core load and still fail alone, at its boost clock.
description: Each core alone at boost clocks, then all together, for 40 minutes
stages:
  - name: one core, integer
    duration: 15m
    shape:
      one-core: {dwell: 10s}  # on each physical core in turn; shortened so that every core gets a turn
    workloads:
      cpu: {kernels: [zlib, zstd, hash, churn]}

  - name: one core, AVX2
    duration: 5m
    shape: one-core
    isa: avx2                 # sse4, avx2, avx512 or best; narrower vectors let a core clock higher
    workloads:
      cpu: {kernels: [gemm-fp32, conv]}

  - name: one core, widest vectors
    duration: 10m
    shape: one-core
    workloads:
      cpu: {kernels: [gemm-fp32, gemm-bf16, gemm-int8, conv]}

  - name: all cores
    duration: 10m
    workloads:
      cpu: {kernels: all}
