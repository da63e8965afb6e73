#include "stress/cpu/instructions/program.hpp"

#include <ranges>

#include "stress/cpu/instructions/exercise_writer.hpp"

namespace rigcheck::instructions {
namespace {

using x86::emit;
using x86::imm;
using x86::mem;
using x86::reg;

constexpr std::array kSavedRegisters{ZYDIS_REGISTER_RBX, ZYDIS_REGISTER_RBP, ZYDIS_REGISTER_R12,
                                     ZYDIS_REGISTER_R13, ZYDIS_REGISTER_R14, ZYDIS_REGISTER_R15};

// In both, every exception is masked.
struct Modes {
  std::int64_t mxcsr = 0x1f80;
  std::int64_t x87 = 0x037f;
};

// A quarter of the programs round another way, flush subnormals, or cut x87's precision.
Modes modes_from(Random& random) {
  if (random.below(4) != 0) {
    return {};
  }
  constexpr std::uint64_t kRoundingAndFlushing = 0xe040;
  const std::uint64_t precision = std::array{0, 2, 3}.at(random.below(3));
  return {.mxcsr = static_cast<std::int64_t>(Modes{}.mxcsr | (random() & kRoundingAndFlushing)),
          .x87 = static_cast<std::int64_t>(0x7f | (precision << 8U) | (random.below(4) << 10U))};
}

void set_modes(x86::Code& code, Modes modes) {
  const auto spare = [](Bytes bytes) { return mem(ZYDIS_REGISTER_RSP, -8, bytes); };
  emit(code, ZYDIS_MNEMONIC_FNINIT);
  emit(code, ZYDIS_MNEMONIC_MOV, {spare(4), imm(modes.mxcsr)});
  emit(code, ZYDIS_MNEMONIC_LDMXCSR, {spare(4)});
  emit(code, ZYDIS_MNEMONIC_MOV, {spare(4), imm(modes.x87)});
  emit(code, ZYDIS_MNEMONIC_FLDCW, {spare(2)});
}

}  // namespace

Program write_program(std::span<const Form* const> forms, ProgramStyle style, std::uint64_t seed) {
  Program program;
  x86::Code& code = program.code;
  Random random(seed);
  for (const x86::Register name : kSavedRegisters) {
    emit(code, ZYDIS_MNEMONIC_PUSH, {reg(name)});
  }
  emit(code, ZYDIS_MNEMONIC_MOV, {reg(kPoolsRegister), reg(ZYDIS_REGISTER_RDI)});
  emit(code, ZYDIS_MNEMONIC_MOV, {reg(kTraceRegister), reg(ZYDIS_REGISTER_RSI)});
  emit(code, ZYDIS_MNEMONIC_MOV, {reg(kRoundsRegister), imm(kRounds)});
  set_modes(code, modes_from(random));

  const auto loop = std::ssize(code);
  VectorContents contents;
  for (const Form* form : forms) {
    write_exercise(program, contents, *form, style, random());
  }
  program.row_bytes = round_up(program.row_bytes, kRowBytes);
  emit(code, ZYDIS_MNEMONIC_ADD, {reg(kPoolsRegister), imm(kRowBytes)});
  emit(code, ZYDIS_MNEMONIC_ADD, {reg(kTraceRegister), imm(static_cast<std::int64_t>(program.row_bytes))});
  emit(code, ZYDIS_MNEMONIC_DEC, {reg(kRoundsRegister)});
  x86::emit_jump(code, ZYDIS_MNEMONIC_JNLE, loop - std::ssize(code) - x86::kJumpBytes);

  program.exit = code.size();
  emit(code, ZYDIS_MNEMONIC_CLD);
  set_modes(code, {});
  if (__builtin_cpu_supports("avx")) {  // NOLINT(readability-implicit-bool-conversion): its type differs by compiler
    emit(code, ZYDIS_MNEMONIC_VZEROUPPER);
  }
  for (const x86::Register name : std::views::reverse(kSavedRegisters)) {
    emit(code, ZYDIS_MNEMONIC_POP, {reg(name)});
  }
  emit(code, ZYDIS_MNEMONIC_RET);
  return program;
}

}  // namespace rigcheck::instructions
