#include "stress/cpu/instructions/register_choice.hpp"

#include "common/text.hpp"

namespace rigcheck::instructions {

RegisterChoice::RegisterChoice(const x86::Instruction& example, Random& random)
    : random_(random),
      evex_(example.info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX),
      taken_{ZYDIS_REGISTER_RSP, ZYDIS_REGISTER_K0, kPoolsRegister, kTraceRegister, kRoundsRegister} {
  for (const auto& operand : example.operands()) {
    if (x86::is_register(operand) && x86::is_explicit(operand)) {
      high_bytes_ = high_bytes_ || x86::is_high_byte(operand.reg.value);
    } else if (!x86::is_explicit(operand) && operand.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      taken_.push_back(x86::whole_of(x86::is_register(operand) ? operand.reg.value : operand.mem.base));
    }
  }
}

x86::Register RegisterChoice::like(x86::Register example) {
  const ZydisRegisterClass type = x86::class_of(example);
  while (true) {
    std::uint64_t id = random_.below(x86::is_vector(example) ? vectors() : 8);
    // Byte registers are numbered AL to BL, AH to BH, then SPL on.
    if (type == ZYDIS_REGCLASS_GPR8 && high_bytes_) {
      id = (id % 4) + (x86::is_high_byte(example) ? 4 : 0);
    } else if (x86::is_general(example) && !high_bytes_) {
      id = random_.below(16);
      id += type == ZYDIS_REGCLASS_GPR8 && id >= 4 ? 4 : 0;
    } else if (x86::is_general(example)) {
      id = 5 + (id % 3);  // RBP, RSI or RDI, which leaves the four with a high byte free
    }
    const x86::Register chosen = ZydisRegisterEncode(type, id);
    if (!contains(taken_, x86::whole_of(chosen))) {
      taken_.push_back(x86::whole_of(chosen));
      return chosen;
    }
  }
}

std::optional<x86::Register> RegisterChoice::holding(x86::Register example, const VectorContents& contents, Pool pool,
                                                     bool results) {
  std::vector<x86::Register> fitting;
  for (const auto& [name, content] : contents) {
    if (content.pool == pool && content.value.in_trace == results && content.value.bytes >= x86::bytes_of(example) &&
        name < ZYDIS_REGISTER_ZMM0 + vectors() && !contains(taken_, name)) {
      fitting.push_back(name);
    }
  }
  if (fitting.empty()) {
    return {};
  }
  taken_.push_back(fitting[random_.below(fitting.size())]);
  return ZydisRegisterEncode(x86::class_of(example), ZydisRegisterGetId(taken_.back()));
}

}  // namespace rigcheck::instructions
