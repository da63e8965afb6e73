#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "common/units.hpp"

namespace rigcheck {

// An owned file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int number) : number_(number) {}
  Fd(Fd&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

// A fresh file in RAM. It has no name, so nothing outlives its last user and the size of /dev/shm does not matter.
Fd memory_file(const char* label, Bytes size);

template <class To, class From>
std::span<To> view_as(std::span<From> items) {
  return {reinterpret_cast<To*>(items.data()), items.size_bytes() / sizeof(To)};
}

inline std::uintptr_t address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

// An owned range of address space.
class Mapping {
 public:
  enum class Pages : std::uint8_t { kSmall, kHuge };

  Mapping() = default;
  static Mapping anonymous(Bytes size, Pages pages);
  static Mapping shared(int file, Bytes size);
  static Mapping read_only(int file, Bytes size);

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  template <class Item>
  [[nodiscard]] std::span<Item> as() const {
    return view_as<Item>(bytes_);
  }

  // Children do not inherit it, so a fork neither waits for its page tables nor turns its pages copy-on-write.
  void keep_from_children() const;
  // Locks its pages in RAM as they are touched, if this process may lock so many.
  void keep_out_of_swap() const;
  // Exempts it from the kernel's NUMA balancing, in every process that maps it.
  void keep_on_its_node() const;

 private:
  struct Unmap {
    Bytes size;
    void operator()(std::byte* start) const;
  };

  Mapping(Bytes size, int protection, int flags, int file);

  std::unique_ptr<std::byte, Unmap> whole_{nullptr, Unmap{0}};
  std::span<std::byte> bytes_;
};

}  // namespace rigcheck
