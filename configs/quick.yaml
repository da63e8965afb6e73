# Save a copy to edit with `rigcheck profiles quick > mine.yaml`, and run it with `rigcheck run mine.yaml`.
description: Memory, CPU, loader and GPU load at once, for a minute
stages:                 # run one after another
  - name: everything
    duration: 1m        # 30s, 90 min, 1h30m; --duration scales all stages together
    workloads:          # all at the same time, on every allowed CPU; {} takes the defaults
      memory: {}        # most of the memory that the others leave
      cpu:
        kernels: all    # or a list, such as [gemm-fp32, zlib]; each worker takes them in turns
      loader: {}        # one worker for each CPU, on generated images unless --dataset is given
      gpu: {}           # every NVIDIA card; listed as not tested if there is none
