#include "stress/cpu/x86/assembler.hpp"

#include <algorithm>
#include <stdexcept>

namespace rigcheck::x86 {
namespace {

const ZydisDecoder& decoder() {
  static const ZydisDecoder long_mode = [] {
    ZydisDecoder made{};
    ZydisDecoderInit(&made, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    return made;
  }();
  return long_mode;
}

void append(Code& code, const ZydisEncoderRequest& request) {
  std::array<std::uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH> bytes{};
  ZyanUSize length = bytes.size();
  if (ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&request, bytes.data(), &length))) {
    code.insert(code.end(), bytes.begin(), bytes.begin() + length);
  }
}

void append_known(Code& code, ZydisEncoderRequest request, std::initializer_list<Operand> operands) {
  request.operand_count = operands.size();
  std::ranges::copy(operands, std::begin(request.operands));
  const std::size_t before = code.size();
  append(code, request);
  if (code.size() == before) {
    throw std::logic_error(std::string("cannot encode ") + ZydisMnemonicGetString(request.mnemonic));
  }
}

}  // namespace

std::optional<Instruction> decode(std::span<const std::uint8_t> code) {
  ZydisDecoderContext context;
  Instruction it;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder(), &context, code.data(), code.size(), &it.info))) {
    return {};
  }
  ZydisDecoderDecodeOperands(&decoder(), &context, &it.info, it.all_operands.data(), it.info.operand_count);
  return it;
}

std::string Instruction::text() const {
  ZydisFormatter formatter;
  ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
  std::array<char, 256> line{};
  ZydisFormatterFormatInstruction(&formatter, &info, all_operands.data(), info.operand_count_visible, line.data(),
                                  line.size(), ZYDIS_RUNTIME_ADDRESS_NONE, nullptr);
  return line.data();
}

ZydisEncoderRequest Instruction::request() const {
  ZydisEncoderRequest made{};
  ZydisEncoderDecodedInstructionToEncoderRequest(&info, all_operands.data(), info.operand_count_visible, &made);
  made.allowed_encodings = static_cast<ZydisEncodableEncoding>(1U << info.encoding);
  return made;
}

Code encode(const ZydisEncoderRequest& request) {
  Code code;
  append(code, request);
  return code;
}

void emit(Code& code, ZydisMnemonic mnemonic, std::initializer_list<Operand> operands) {
  append_known(code, {.machine_mode = ZYDIS_MACHINE_MODE_LONG_64, .mnemonic = mnemonic}, operands);
}

void emit_jump(Code& code, ZydisMnemonic mnemonic, std::int64_t distance) {
  append_known(code,
               {.machine_mode = ZYDIS_MACHINE_MODE_LONG_64,
                .mnemonic = mnemonic,
                .branch_type = ZYDIS_BRANCH_TYPE_NEAR,
                .branch_width = ZYDIS_BRANCH_WIDTH_32},
               {imm(distance)});
}

}  // namespace rigcheck::x86
