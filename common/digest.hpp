#pragma once

#include <xxhash.h>
// After xxhash.h, which it extends with the widest vectors that the processor has.
#include <xxh_x86dispatch.h>

#include <cstdint>
#include <span>

namespace rigcheck {

using Digest = std::uint64_t;

template <class Range>
Digest digest(const Range& range) {
  const std::span items(range);
  return XXH3_64bits_dispatch(items.data(), items.size_bytes());
}

}  // namespace rigcheck
