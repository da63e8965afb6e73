description: Every memory pattern and method over most of the RAM, for an hour
stages:
  - name: patterns
    duration: 20m
    workloads:
      memory:
        size: 90%   # of what is available at the start; or 32G. It is never shrunk to fit.
        patterns: [random, address, walking-ones, walking-zeros, checkerboard, toggle, moving-inversions]

  - name: past the caches
    duration: 10m
    workloads:
      memory: {size: 90%, methods: [stream]}

  - name: between cores
    duration: 10m
    workloads:
      memory: {size: 90%, methods: [copy], patterns: [random]}

  - name: random reads
    duration: 10m
    workloads:
      memory: {size: 90%, methods: [chase], patterns: [random]}

  - name: retention
    duration: 10m
    workloads:
      memory:
        size: 90%
        methods: [retention]
        retention: 2m   # how long data rests before it is checked; at most a third of the stage
        patterns: [moving-inversions, checkerboard]
