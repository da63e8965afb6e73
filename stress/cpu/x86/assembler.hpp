#pragma once

// x86 machine code, written and read with Zydis.

#include <Zydis/Zydis.h>

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace rigcheck::x86 {

using Code = std::vector<std::uint8_t>;
using Register = ZydisRegister;
using Operand = ZydisEncoderOperand;

constexpr ZydisInstructionAttributes kRepeatPrefixes =
    ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE;
// Those that change what an instruction does.
constexpr ZydisInstructionAttributes kActivePrefixes = kRepeatPrefixes | ZYDIS_ATTRIB_HAS_LOCK;

struct Instruction {
  ZydisDecodedInstruction info;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> all_operands;

  // The hidden ones too.
  [[nodiscard]] std::span<const ZydisDecodedOperand> operands() const {
    return std::span(all_operands).first(info.operand_count);
  }
  [[nodiscard]] const char* mnemonic() const { return ZydisMnemonicGetString(info.mnemonic); }
  [[nodiscard]] const char* extension() const { return ZydisISASetGetString(info.meta.isa_set); }
  [[nodiscard]] std::string text() const;
  // To change its operands and encode it again, with the same kind of encoding.
  [[nodiscard]] ZydisEncoderRequest request() const;
};

// The instruction at the start of `code`.
std::optional<Instruction> decode(std::span<const std::uint8_t> code);
// Empty if there is no such instruction.
Code encode(const ZydisEncoderRequest& request);

// Adds an instruction that is known to exist.
void emit(Code& code, ZydisMnemonic mnemonic, std::initializer_list<Operand> operands = {});
// Adds a jump that goes so many bytes on from its own end.
void emit_jump(Code& code, ZydisMnemonic mnemonic, std::int64_t distance);
constexpr std::int64_t kJumpBytes = 6;  // of a conditional one

inline Operand reg(Register name) { return {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg = {.value = name}}; }
inline Operand imm(std::int64_t value) { return {.type = ZYDIS_OPERAND_TYPE_IMMEDIATE, .imm = {.s = value}}; }
inline Operand mem(Register base, std::int64_t offset, std::size_t bytes) {
  return {.type = ZYDIS_OPERAND_TYPE_MEMORY,
          .mem = {.base = base, .displacement = offset, .size = static_cast<ZyanU16>(bytes)}};
}

inline ZydisRegisterClass class_of(Register name) { return ZydisRegisterGetClass(name); }
inline std::size_t bytes_of(Register name) { return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name) / 8; }
inline bool is_general(Register name) { return name >= ZYDIS_REGISTER_AL && name <= ZYDIS_REGISTER_R15; }
inline bool is_vector(Register name) { return name >= ZYDIS_REGISTER_XMM0 && name <= ZYDIS_REGISTER_ZMM31; }
inline bool is_simd(Register name) {
  return is_vector(name) || class_of(name) == ZYDIS_REGCLASS_MMX || class_of(name) == ZYDIS_REGCLASS_MASK;
}
inline bool is_high_byte(Register name) { return name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH; }

// RAX for AL, ZMM1 for XMM1, and any other register itself.
inline Register whole_of(Register name) {
  return is_general(name) || is_vector(name) ? ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name)
                                             : name;
}

inline bool is_register(const ZydisDecodedOperand& operand) { return operand.type == ZYDIS_OPERAND_TYPE_REGISTER; }
inline bool is_read(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
}
inline bool is_written(const ZydisDecodedOperand& operand) {
  return (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
}
// Whether the encoding chooses it. The others are always the same register.
inline bool is_explicit(const ZydisDecodedOperand& operand) {
  return operand.visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT;
}
// Memory that is read or written, which the operand of `lea` is not.
inline bool is_memory(const ZydisDecodedOperand& operand) {
  return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN;
}

}  // namespace rigcheck::x86
