#pragma once

// The instructions that generated programs are made of. A form is a mnemonic with one shape of operands:
// `vaddps ymm, ymm, m256` and `vaddps zmm {k}, zmm, zmm` are two.

#include <cstdint>
#include <functional>
#include <vector>

#include "common/names.hpp"
#include "stress/cpu/x86/assembler.hpp"

namespace rigcheck::instructions {

// The part of a core that does an instruction's work.
// clang-format off
enum class Unit : std::uint8_t {
  kFma, kFloat, kDivideRoot, kConvert, kX87, kVectorMultiply, kShuffle, kVectorInteger, kVectorMove, kStream, kGather,
  kMask, kCipher, kChecksum, kMultiplyDivide, kCarry, kBits, kInteger, kCondition, kHighByte, kAtomic, kString,
};
constexpr auto names(Unit /*tag*/) {
  return name_list(
      "fma", "float", "divide and root", "convert", "x87", "vector multiply", "shuffle", "vector integer",
      "vector move", "stream", "gather", "mask", "cipher", "checksum", "multiply and divide", "carry", "bits",
      "integer", "condition", "high byte", "atomic", "string");
}
// clang-format on

struct Form {
  std::array<std::uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> example{};
  ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
  ZydisISASet extension = ZYDIS_ISA_SET_INVALID;
  Unit unit = Unit::kInteger;
  bool differs_by_design = false;  // the manuals leave some of its result open: see x86::core_design

  [[nodiscard]] x86::Instruction decoded() const { return *x86::decode(example); }
};

// Whether all that it reads and writes is registers and memory that a program can set and record. So it cannot call
// the kernel, leave the program, or read the time, a random number or the core's identity.
bool is_safe(const x86::Instruction& it);

// Every safe form that Zydis knows, whether or not this processor has it. They are found by decoding every opcode, so
// a newer Zydis brings new extensions with it.
// `pause` is called every millisecond or so.
std::vector<Form> all_safe_forms(const std::function<void()>& pause);

}  // namespace rigcheck::instructions
