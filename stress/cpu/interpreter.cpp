// Compiles a megabyte of branchy code and jumps about in it, as an interpreter or a compiler does. That is more than
// the instruction caches and branch predictors hold, so it finds faults in fetching, decoding and recovering from a
// wrong guess, which tight loops never meet.
#include <algorithm>

#include "stress/cpu/computation.hpp"
#include "stress/cpu/x86/assembler.hpp"
#include "stress/cpu/x86/pages.hpp"

namespace rigcheck {
namespace {

using x86::emit;
using x86::imm;
using x86::mem;
using x86::reg;

constexpr std::size_t kHandlers = 4096;
constexpr std::size_t kSnippetsInAHandler = 24;
constexpr std::size_t kLongestSnippet = 32;
constexpr std::size_t kOperations = 32'768;
constexpr std::size_t kOperationsInABeat = 1024;

// Any bytes are a valid source.
struct Source {
  std::array<std::uint16_t, kOperations> bytecode;
  std::array<std::array<std::uint8_t, kSnippetsInAHandler>, kHandlers> handlers;
};

// A handler gets its address in RDI. It begins with the values of these registers.
using State = std::array<std::uint64_t, 32>;
constexpr std::array kRegisters{ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_RDX, ZYDIS_REGISTER_RSI};

// Each can be undone, so one wrong bit changes the state for good. `other` is only read.
x86::Code operation_on(x86::Register target, x86::Register other, Random& random) {
  const auto place = [&](Bytes bytes) {
    constexpr Bytes kFirst = kRegisters.size() * sizeof(State::value_type);
    return mem(ZYDIS_REGISTER_RDI, static_cast<std::int64_t>(kFirst + random.below(sizeof(State) - kFirst - bytes)),
               bytes);
  };
  const auto number = static_cast<std::int32_t>(random());
  constexpr std::array kSums{ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_XOR};
  const ZydisMnemonic sum = kSums.at(random.below(kSums.size()));
  x86::Code code;
  switch (random.below(6)) {
    case 0:
      emit(code, ZYDIS_MNEMONIC_ROL, {reg(target), imm(number & 63)});
      break;
    case 1:
      emit(code, ZYDIS_MNEMONIC_IMUL, {reg(target), reg(target), imm(number | 1)});
      break;
    case 2:
      emit(code, sum, {reg(target), place(8)});
      break;
    case 3:
      emit(code, sum, {place(1), reg(number < 0 ? ZYDIS_REGISTER_CH : ZYDIS_REGISTER_DL)});
      break;
    case 4:
      emit(code, sum, {reg(target), imm(number)});
      break;
    default:
      emit(code, sum, {reg(target), reg(other)});
  }
  return code;
}

// Half of them are skipped, or not, by a bit of the state.
x86::Code snippet_from(Random& random) {
  const std::size_t target = random.below(kRegisters.size());
  const x86::Register other = kRegisters.at((target + 1 + random.below(kRegisters.size() - 1)) % kRegisters.size());
  const x86::Code operation = operation_on(kRegisters.at(target), other, random);
  x86::Code code;
  if (random.below(2) == 0) {
    emit(code, ZYDIS_MNEMONIC_TEST,
         {reg(other), imm(static_cast<std::int64_t>((1 + random.below(7)) << random.below(28)))});
    x86::emit_jump(code, ZYDIS_MNEMONIC_JZ, std::ssize(operation));
  }
  code.insert(code.end(), operation.begin(), operation.end());
  return code;
}

class Interpreter final : public Computation {
 public:
  explicit Interpreter(Context& context) : context_(context) {
    allocate(sizeof(Source), sizeof(State));
    code_.keep_from_children();
    x86::allow(code_.bytes(), x86::Access::kExecute);
    Random random(context.task().seed);
    std::ranges::generate(snippets_, [&] { return snippet_from(random); });
    for (std::size_t index = 0; index < kRegisters.size(); ++index) {
      const auto saved = mem(ZYDIS_REGISTER_RDI, static_cast<std::int64_t>(8 * index), 8);
      emit(entry_, ZYDIS_MNEMONIC_MOV, {reg(kRegisters.at(index)), saved});
      emit(exit_, ZYDIS_MNEMONIC_MOV, {saved, reg(kRegisters.at(index))});
    }
    emit(exit_, ZYDIS_MNEMONIC_RET);
  }

  void make_inputs(Draw draw) override { std::ranges::generate(view_as<std::uint64_t>(inputs()), Random(draw.seed)); }

  Work compute() override {
    const Source& source = view_as<const Source>(inputs()).front();
    const Bytes compiled = compile(source);
    State& state = view_as<State>(output()).front();
    std::ranges::generate(state, Random(0));
    for (std::size_t index = 0; index < kOperations; ++index) {
      handlers_[source.bytecode.at(index) % kHandlers](&state);
      if (index % kOperationsInABeat == 0) {
        context_.beat();
      }
    }
    return {.bytes = compiled};
  }

 private:
  using Handler = void (*)(State*);

  Bytes compile(const Source& source) {
    x86::allow(code_.bytes(), x86::Access::kWrite);
    std::uint8_t* const first = &code_.as<std::uint8_t>()[x86::kEntryOffset];
    std::uint8_t* next = first;
    for (std::size_t handler = 0; handler < kHandlers; ++handler) {
      handlers_[handler] = reinterpret_cast<Handler>(next);
      next = std::ranges::copy(entry_, next).out;
      for (const std::uint8_t snippet : source.handlers.at(handler)) {
        next = std::ranges::copy(snippets_.at(snippet), next).out;
      }
      next = std::ranges::copy(exit_, next).out;
    }
    x86::allow(code_.bytes(), x86::Access::kExecute);
    return next - first;
  }

  Context& context_;
  Mapping code_ = Mapping::anonymous(kHandlers * (kSnippetsInAHandler + 2) * kLongestSnippet, Mapping::Pages::kSmall);
  std::array<x86::Code, 256> snippets_;
  x86::Code entry_;
  x86::Code exit_;
  std::vector<Handler> handlers_ = std::vector<Handler>(kHandlers);
};

}  // namespace

std::unique_ptr<Workload> make_interpreter(Context& context) {
  return repeat(context, std::make_unique<Interpreter>(context));
}

}  // namespace rigcheck
