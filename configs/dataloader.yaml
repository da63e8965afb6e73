# For training that "segfaults only at high worker count". Point it at your images with --dataset.
description: Loader worker counts from 4 to well past the CPU count, beside memory and GPU load
stages:
  - name: 4 workers
    duration: 5m
    workloads:
      loader:
        workers: 4
        cache_misses: 10%   # this share of the files read is dropped from the page cache afterwards
        # batch_size: 256   # the default, halved until it fits; a size given here is kept, or the run refused
      memory: &beside {workers: 2}
      gpu: &training {tests: [feed, transfer]}  # feed trains on the loader's batches

  - name: a worker for each CPU, paced by the GPU
    duration: 5m
    workloads:
      loader: {workers: 1x, pace: gpu, cache_misses: 10%}  # flat out if there is no GPU
      memory: *beside
      gpu: {tests: [feed]}

  - name: 20 workers, paced
    duration: 10m
    workloads:
      loader: {workers: 20, pace: 1300}  # images per second; the workers keep sleeping and waking
      memory: *beside
      gpu: *training

  - name: 2 workers for each CPU
    duration: 5m
    workloads:
      loader: {workers: 2x, cache_misses: 10%}
      memory: *beside
      gpu: *training

  - name: 4 workers for each CPU
    duration: 5m
    workloads:
      loader: {workers: 4x, cache_misses: 10%}
      memory: {}
      gpu: *training
