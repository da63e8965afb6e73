#pragma once

#include <map>

#include "common/random.hpp"
#include "stress/cpu/instructions/program.hpp"

namespace rigcheck::instructions {

// No instruction under test gets these.
constexpr x86::Register kPoolsRegister = ZYDIS_REGISTER_R15;
constexpr x86::Register kTraceRegister = ZYDIS_REGISTER_R14;
constexpr x86::Register kRoundsRegister = ZYDIS_REGISTER_R13;

// What the vector registers hold at one point of a round, by their ZMM names. A later exercise may use it unloaded.
struct VectorContent {
  Value value;
  Pool pool = Pool::kInt8;
};
using VectorContents = std::map<x86::Register, VectorContent>;

// Adds an exercise of the form to the program. It reads only the pools, and writes only its own part of the trace.
void write_exercise(Program& program, VectorContents& contents, const Form& form, ProgramStyle style,
                    std::uint64_t seed);

}  // namespace rigcheck::instructions
