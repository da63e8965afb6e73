#pragma once

#include <optional>

#include "common/digest.hpp"
#include "common/handles.hpp"
#include "stress/cpu/instructions/program.hpp"

namespace rigcheck::instructions {

// The processor refused an instruction of the program.
struct Trap {
  int signal = 0;
  std::size_t offset = 0;  // in the code
};

// The pages that a program runs in: its code, the pools and the trace, between pages that nothing may touch.
// While one exists, a fault inside a program ends that run and not the process.
class Sandbox {
 public:
  Sandbox();
  Sandbox(const Sandbox&) = delete;
  Sandbox& operator=(const Sandbox&) = delete;
  ~Sandbox();

  void load(std::shared_ptr<const Program> program);
  // Those that the program uses, unless they were last filled in the same way.
  void fill_pools(std::uint64_t seed, Classes classes);
  void forget_pools() { fillings_ = {}; }
  std::optional<Trap> run(std::size_t operand_set);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] std::span<std::byte> trace() const { return trace_.first(kRounds * program_->row_bytes); }
  [[nodiscard]] std::span<std::byte> pools() const { return pools_; }
  // The pools as one round sees them.
  [[nodiscard]] std::span<const std::byte> pools_at(std::size_t operand_set, std::size_t round) const {
    return pools_.subspan(((operand_set * kRounds) + round) * kRowBytes);
  }
  // The code and the pools, and a digest of the parts that the program uses.
  [[nodiscard]] std::span<const std::byte> inputs() const { return {code_.data(), code_.size() + pools_.size()}; }
  [[nodiscard]] Digest inputs_digest() const;

 private:
  [[nodiscard]] std::span<std::byte> pool(std::size_t index) const {
    return pools_.subspan(index * kPoolBytes, kPoolBytes);
  }

  Mapping memory_;
  std::span<std::byte> code_;
  std::span<std::byte> pools_;
  std::span<std::byte> trace_;
  std::shared_ptr<const Program> program_;
  std::array<std::optional<std::pair<std::uint64_t, Classes>>, kPools> fillings_;
};

}  // namespace rigcheck::instructions
