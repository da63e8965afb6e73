#pragma once

// A generated program is a loop. In each round, every instruction under test takes its operands from the pools and
// stores all its results in a row of the trace. So no wrong bit is lost, and the first one shows where it came from.

#include <bitset>
#include <vector>

#include "stress/cpu/instructions/forms.hpp"
#include "stress/cpu/instructions/operands.hpp"

namespace rigcheck::instructions {

constexpr std::size_t kRounds = 16;      // in one run
constexpr std::size_t kOperandSets = 8;  // each run starts at one of these places in the pools
constexpr std::size_t kSpreadRows = 32;  // one round's operands lie within so many rows
constexpr Bytes kLongestString = 512;    // also the farthest that a gather or `xlat` reaches
constexpr Bytes kPoolBytes = (((kRounds * kOperandSets) + kSpreadRows + 1) * kRowBytes) + kLongestString;
constexpr std::size_t kMostExercises = 96;  // in one program

// Where an operand or a result can be read after a run, from the start of its round.
struct Value {
  x86::Register name = ZYDIS_REGISTER_NONE;  // none for memory
  bool in_trace = false;                     // or else in the pools
  std::uint32_t offset = 0;
  std::uint16_t bytes = 0;
  std::uint16_t lane_bytes = 0;  // 0 unless it has several lanes
};

// One instruction under test, with the loads before it and the stores after it.
struct Exercise {
  const Form* form = nullptr;
  std::size_t instruction = 0;  // in the code
  std::size_t end = 0;
  std::vector<Value> operands;
  std::vector<Value> results;
};

struct Program {
  x86::Code code;        // void(const std::byte* pools, std::byte* trace)
  std::size_t exit = 0;  // the way out, from anywhere in the loop
  std::vector<Exercise> exercises;
  Bytes row_bytes = 0;  // of the trace
  std::bitset<kPools> pools;
};

struct ProgramStyle {
  // It keeps operands in registers and loads aligned, so that one unit works as hard as it can.
  bool hot = false;
  Classes classes = Classes::kAll;
};

// The same for the same arguments. Each form's registers, immediates and operands follow from the seed.
Program write_program(std::span<const Form* const> forms, ProgramStyle style, std::uint64_t seed);

}  // namespace rigcheck::instructions
