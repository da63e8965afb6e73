#pragma once

#include <functional>

#include "stress/gpu/cuda/card.hpp"

namespace rigcheck {

// Why this card cannot multiply in this format, if it cannot.
std::optional<std::string> lack_of(Card& card, Format format);

// One product on a card's main stream, by one fixed algorithm of cuBLASLt. Without that library, by the plain kernel.
class Matmul {
 public:
  enum class Engine : std::uint8_t { kFastest, kPlain };

  // Throws Unsupported.
  Matmul(Card& card, const Product& product);

  void operator()(std::uint64_t a, std::uint64_t b, std::uint64_t c, Engine engine = Engine::kFastest) const;

 private:
  Card* card_;
  Product product_;
  std::function<void(std::uint64_t a, std::uint64_t b, std::uint64_t c)> by_library_;
};

}  // namespace rigcheck
