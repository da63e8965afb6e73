#pragma once

#include "common/fault.hpp"
#include "stress/cpu/instructions/sandbox.hpp"

namespace rigcheck::instructions {

// What one run of a program left.
struct Outcome {
  std::vector<std::byte> trace;
  std::optional<Trap> trap;
};

// The exercise whose code holds the offset. Null in the code between rounds.
const Exercise* exercise_at(const Program& program, std::size_t offset);

// Adds to the fault the first instruction that went wrong, with its operands and the lane.
// `right` and `wrong` are from runs of the program in the sandbox on one operand set.
void name_instruction(Fault& fault, const Sandbox& sandbox, std::size_t operand_set, const Outcome& right,
                      const Outcome& wrong);

}  // namespace rigcheck::instructions
