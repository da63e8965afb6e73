# For machines that reboot when training starts, yet pass a steady load for hours.
description: Steep, simultaneous load steps on every CPU and GPU, for 30 minutes
stages:
  - name: swept pulses
    duration: 15m
    shape:
      pulses:               # all workers start and stop together; the period climbs, then starts over
        shortest_period: 10ms
        longest_period: 2s
        duty: 50%           # the loaded part of each period
    workloads: &hungriest
      cpu: {kernels: [gemm-fp32]}
      gpu: {tests: [gemm-bf16, gemm-fp32]}

  - name: short spikes with memory
    duration: 5m
    shape:
      pulses: {shortest_period: 20ms, longest_period: 500ms, duty: 25%}
    workloads:
      memory: {size: 25%, patterns: [toggle, random]}
      cpu: {kernels: [gemm-fp32]}
      gpu: {tests: [gemm-bf16, vram]}

  - name: from idle
    duration: 10m
    shape:
      idle-burst: {idle: 45s, burst: 15s}  # long enough for the deepest sleep states
    workloads: *hungriest
