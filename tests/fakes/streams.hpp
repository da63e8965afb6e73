// The fake driver's streams. Work runs only when something waits for it, the latest moment that CUDA allows, so a
// missing dependency gives wrong data.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <deque>
#include <functional>

#include "common/clock.hpp"

struct CUctx_st {
  int card = 0;
  CUresult sticky = CUDA_SUCCESS;
  bool hung = false;
};

struct CUstream_st {
  CUcontext context = nullptr;
  std::deque<std::function<void()>> queue;
  std::uint64_t done = 0;

  [[nodiscard]] std::uint64_t end() const { return done + queue.size(); }

  void run_to(std::uint64_t position) {
    while (done < position && !context->hung && context->sticky == CUDA_SUCCESS) {
      const auto work = std::move(queue.front());
      queue.pop_front();
      ++done;
      work();
    }
  }
};

struct CUevent_st {
  CUstream stream = nullptr;
  std::uint64_t position = 0;
  rigcheck::Seconds time{};
};
