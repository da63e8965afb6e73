#pragma once

#include "stress/cpu/instructions/exercise_writer.hpp"

namespace rigcheck::instructions {

// Deals out registers for one instruction: each once, and only those that its encoding can name.
class RegisterChoice {
 public:
  RegisterChoice(const x86::Instruction& example, Random& random);

  // Another register of the class of `example`. A high byte gives a high byte.
  x86::Register like(x86::Register example);
  // A vector register like that, which holds values of the pool already: ones that were loaded, or else results.
  std::optional<x86::Register> holding(x86::Register example, const VectorContents& contents, Pool pool, bool results);

 private:
  [[nodiscard]] unsigned vectors() const { return evex_ ? 32 : 16; }

  Random& random_;
  bool evex_;
  bool high_bytes_ = false;  // these rule out a REX prefix
  std::vector<x86::Register> taken_;
};

}  // namespace rigcheck::instructions
