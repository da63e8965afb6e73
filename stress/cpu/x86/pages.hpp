#pragma once

#include <sys/mman.h>

#include <span>

#include "common/errors.hpp"

namespace rigcheck::x86 {

// Generated code is never writable and executable at once.
// NOLINTNEXTLINE(performance-enum-size): these are mprotect's values
enum class Access : int { kNone = PROT_NONE, kWrite = PROT_READ | PROT_WRITE, kExecute = PROT_READ | PROT_EXEC };

inline void allow(std::span<std::byte> pages, Access access) {
  if (mprotect(pages.data(), pages.size(), static_cast<int>(access)) == 0) {
    return;
  }
  if (errno == ENOMEM) {
    throw std::bad_alloc();
  }
  throw Unsupported("a security policy here forbids generated code");
}

// Code starts this far into its pages, because a sanitizer reads the bytes before a function that it calls.
constexpr std::size_t kEntryOffset = 64;

}  // namespace rigcheck::x86
