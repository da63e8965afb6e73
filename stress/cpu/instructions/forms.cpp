#include "stress/cpu/instructions/forms.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_set>

#include "common/random.hpp"
#include "common/regex.hpp"
#include "common/text.hpp"

namespace rigcheck::instructions {
namespace {

using x86::Instruction;
using x86::is_simd;

bool has_register(const Instruction& it, bool (*test)(x86::Register)) {
  return std::ranges::any_of(it.operands(),
                             [&](const auto& operand) { return x86::is_register(operand) && test(operand.reg.value); });
}

bool is_x87(x86::Register name) { return x86::class_of(name) == ZYDIS_REGCLASS_X87; }

bool is_conditional_jump(const Instruction& it) {
  return it.info.meta.category == ZYDIS_CATEGORY_COND_BR && *it.mnemonic() == 'j';
}

// SIMD instructions are taken unless they are named here, and all others only if they are.
bool is_of_a_safe_category(const Instruction& it) {
  static constexpr std::array kScalar{
      ZYDIS_CATEGORY_ADOX_ADCX, ZYDIS_CATEGORY_BINARY,    ZYDIS_CATEGORY_BITBYTE, ZYDIS_CATEGORY_BMI1,
      ZYDIS_CATEGORY_BMI2,      ZYDIS_CATEGORY_CMOV,      ZYDIS_CATEGORY_CONVERT, ZYDIS_CATEGORY_DATAXFER,
      ZYDIS_CATEGORY_FLAGOP,    ZYDIS_CATEGORY_LOGICAL,   ZYDIS_CATEGORY_LZCNT,   ZYDIS_CATEGORY_MOVDIR,
      ZYDIS_CATEGORY_ROTATE,    ZYDIS_CATEGORY_SEMAPHORE, ZYDIS_CATEGORY_SETCC,   ZYDIS_CATEGORY_SHIFT,
      ZYDIS_CATEGORY_SSE,       ZYDIS_CATEGORY_STRINGOP,  ZYDIS_CATEGORY_TBM};
  // These use a secret key or the state of a transaction. Xeon Phi's opcodes may mean something else on later chips.
  static const Regex unsafe_extension("^(KEYLOCKER|RTM|KNC|AVX512(ER|PF|_4))");
  static const std::bitset<ZYDIS_ISA_SET_MAX_VALUE + 1> unsafe = [] {
    std::bitset<ZYDIS_ISA_SET_MAX_VALUE + 1> found;
    for (std::size_t set = 0; set < found.size(); ++set) {
      found[set] = unsafe_extension.occurs_in(ZydisISASetGetString(static_cast<ZydisISASet>(set)));
    }
    return found;
  }();
  const auto mnemonic = it.info.mnemonic;
  if (unsafe[it.info.meta.isa_set]) {
    return false;
  }
  if (has_register(it, is_simd)) {
    return true;
  }
  if (has_register(it, is_x87)) {
    return !contains(std::array{ZYDIS_MNEMONIC_FFREE, ZYDIS_MNEMONIC_FFREEP, ZYDIS_MNEMONIC_FSTPNCE}, mnemonic);
  }
  return contains(kScalar, it.info.meta.category) || is_conditional_jump(it) || mnemonic == ZYDIS_MNEMONIC_LEA ||
         mnemonic == ZYDIS_MNEMONIC_XLAT;
}

bool is_safe_operand(const Instruction& it, const ZydisDecodedOperand& operand) {
  constexpr int kWidestBits = 512;
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    return operand.size <= kWidestBits && operand.mem.base != ZYDIS_REGISTER_NONE &&
           operand.mem.base != ZYDIS_REGISTER_RSP;
  }
  if (!x86::is_register(operand)) {
    return operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
  }
  const x86::Register name = operand.reg.value;
  if (name == ZYDIS_REGISTER_RIP) {
    return is_conditional_jump(it);
  }
  return (x86::is_general(name) && (x86::is_explicit(operand) || x86::whole_of(name) != ZYDIS_REGISTER_RSP)) ||
         is_simd(name) || is_x87(name) || x86::class_of(name) == ZYDIS_REGCLASS_FLAGS ||
         name == ZYDIS_REGISTER_X87STATUS;
}

Unit unit_of(const Instruction& it) {
  using enum Unit;
  using Rules = std::vector<std::pair<Regex, Unit>>;
  // The first rule that matches the mnemonic holds.
  static const Rules simd{{"^vfc?n?m(add|sub)", kFma},
                          {"^v?(div|sqrt|rsqrt|rcp)", kDivideRoot},
                          {"^v?(cvt|round|rndscale)", kConvert},
                          {"gather|scatter", kGather},
                          {"^v?(movnt|p?maskmov)", kStream},
                          {"^v?(aes|sha|sm[34])", kCipher},
                          {"^v?(pclmul|gf2p8)", kChecksum},
                          {"^v?(pmul|pmadd|pdp|dp|m?psad|dbpsad)", kVectorMultiply},
                          {"shuf|perm|unpck|pack|align|blend|broadcast|ins|extr|compress|expand|dup", kShuffle},
                          {"^v?mov", kVectorMove},
                          {"^k", kMask},
                          {"^v?p", kVectorInteger},
                          {"", kFloat}};
  static const Rules scalar{{"^crc32", kChecksum},
                            {"^v?cvt", kConvert},
                            {"^i?(mul|div)", kMultiplyDivide},
                            {"^(adc|adox|sbb|rc[lr])", kCarry},
                            {"^(cmov|set|j)", kCondition},
                            {"^mov(nti|dir)", kStream},
                            {"^(p|b|andn|[lt]zcnt|s[ah][lr]|ro[lr])", kBits},
                            {"", kInteger}};
  if (has_register(it, is_x87)) {
    return kX87;
  }
  if (it.info.meta.category == ZYDIS_CATEGORY_STRINGOP) {
    return kString;
  }
  if ((it.info.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0) {
    return kAtomic;
  }
  if (has_register(it, x86::is_high_byte)) {
    return kHighByte;
  }
  return std::ranges::find_if(has_register(it, is_simd) ? simd : scalar,
                              [&](const auto& rule) { return rule.first.occurs_in(it.mnemonic()); })
      ->second;
}

bool differs_by_design(const Instruction& it) {
  // Estimates; x87's transcendentals, partial remainders and bad decimals; which NaN a dot product gives; and
  // results that are undefined for some operands.
  static const Regex open(
      "^(v?(rcp|rsqrt|exp2).*|f(sin|cos|sincos|ptan|patan|2xm1|yl2x|yl2xp1|prem1?|bld)|v?dpp[sd]|extrq|insertq|bs[fr])"
      "$");
  static const Regex open_in_16_bits("^(sh[lr]d|bswap)$");
  return open.occurs_in(it.mnemonic()) || (it.info.operand_width == 16 && open_in_16_bits.occurs_in(it.mnemonic()));
}

// The same for all encodings of one form.
std::uint64_t shape_of(const Instruction& it) {
  const auto& [info, all] = it;
  std::uint64_t shape = info.mnemonic;
  const auto add = [&](auto... parts) { ((shape = mix(shape, static_cast<std::uint64_t>(parts))), ...); };
  add(info.encoding, info.attributes & x86::kActivePrefixes, info.avx.mask.mode, info.avx.broadcast.mode,
      info.avx.has_sae, info.avx.rounding.mode != ZYDIS_ROUNDING_MODE_INVALID);
  for (const auto& operand : it.operands()) {
    add(operand.type, operand.size, operand.visibility);
    if (x86::is_register(operand)) {
      add(x86::class_of(operand.reg.value), x86::is_high_byte(operand.reg.value));
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      add(x86::class_of(operand.mem.index));
    }
  }
  return shape;
}

class FormFinder {
 public:
  std::vector<Form> find(const std::function<void()>& pause) && {
    for (unsigned opcode = 0; opcode < 256; ++opcode) {
      pause();
      try_legacy(opcode);
      for (unsigned prefix = 0; prefix < 4; ++prefix) {
        for (const unsigned wide : {0x00, 0x80}) {
          try_vex(opcode, prefix | wide);
          try_evex(opcode, prefix | wide);
        }
      }
    }
    return std::move(forms_);
  }

 private:
  using Head = std::vector<unsigned>;

  void try_legacy(unsigned opcode) {
    static const std::vector<Head> prefixes{{},     {0x66},       {0xf2},       {0xf3},
                                            {0xf0}, {0x66, 0xf2}, {0x66, 0xf3}, {0x66, 0xf0}};
    static const std::vector<Head> maps{{}, {0x0f}, {0x0f, 0x38}, {0x0f, 0x3a}};
    constexpr unsigned kRexW = 0x48;
    constexpr unsigned kX87 = 0xd8;
    for (const Head& map : maps) {
      for (const Head& prefix : prefixes) {
        for (const bool wide : {false, true}) {
          Head head = prefix;
          head.insert(head.end(), wide ? 1 : 0, kRexW);
          head.insert(head.end(), map.begin(), map.end());
          head.push_back(opcode);
          try_operands(head, map.empty() && (opcode & 0xf8U) == kX87 ? 1 : 4);
        }
      }
    }
  }

  // `bits` has W and the implied prefix, which lie alike in VEX, XOP and EVEX.
  void try_vex(unsigned opcode, unsigned bits) {
    for (const unsigned map : {1, 2, 3, 8, 9, 10}) {
      for (const unsigned length : {0, 4}) {
        try_operands({map < 8 ? 0xc4U : 0x8fU, 0xe0 | map, 0x78 | bits | length, opcode});
      }
    }
  }

  void try_evex(unsigned opcode, unsigned bits) {
    constexpr unsigned kMerging = 0x01;
    constexpr unsigned kZeroing = 0x81;
    constexpr unsigned kBroadcast = 0x10;  // between registers, it sets the rounding
    for (const unsigned map : {1, 2, 3, 5, 6}) {
      for (const unsigned length : {0x00, 0x20, 0x40}) {
        const auto exists = [&](unsigned options) {
          return try_operands({0x62, 0xf0 | map, 0x7c | bits, 0x08 | length | options, opcode});
        };
        const bool unmasked = exists(0);
        if (exists(kMerging) || unmasked) {
          std::ranges::for_each(std::array{kZeroing, kBroadcast, kBroadcast | kMerging, kBroadcast | kZeroing}, exists);
        }
      }
    }
  }

  // ModRM's reg field may extend the opcode. So may x87's rm field, and for bytes it chooses between BL and BH.
  bool try_operands(const Head& head, unsigned rm_step = 8) {
    constexpr unsigned kRegister = 0xc0;
    constexpr unsigned kMemoryWithSib = 0x04;
    constexpr std::uint8_t kRbxPlusRsi = 0x33;
    Form form;
    std::ranges::copy(head, form.example.begin());
    form.example.at(head.size() + 1) = kRbxPlusRsi;
    bool any = false;
    for (unsigned reg = 0; reg < 8; ++reg) {
      const auto try_modrm = [&](unsigned mod_and_rm) {
        form.example.at(head.size()) = (reg << 3U) | mod_and_rm;
        any = consider(form) || any;
      };
      for (unsigned rm = rm_step - 1; rm < 8; rm += rm_step) {
        try_modrm(kRegister | rm);
      }
      try_modrm(kMemoryWithSib);
    }
    return any;
  }

  bool consider(Form form) {
    const auto it = x86::decode(form.example);
    if (it && it->info.address_width == 64 && is_safe(*it) && shapes_.insert(shape_of(*it)).second) {
      form.mnemonic = it->info.mnemonic;
      form.extension = it->info.meta.isa_set;
      form.unit = unit_of(*it);
      form.differs_by_design = differs_by_design(*it);
      forms_.push_back(form);
    }
    return it.has_value();
  }

  std::unordered_set<std::uint64_t> shapes_;
  std::vector<Form> forms_;
};

}  // namespace

bool is_safe(const Instruction& it) {
  constexpr ZydisAccessedFlagsMask kStatusFlags =
      ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
  const ZydisAccessedFlags& flags = *it.info.cpu_flags;
  const bool repeats_undefinedly = (it.info.attributes & ZYDIS_ATTRIB_HAS_REPNE) != 0 && flags.modified == 0;
  return (it.info.attributes & (ZYDIS_ATTRIB_IS_PRIVILEGED | ZYDIS_ATTRIB_HAS_SEGMENT)) == 0 && !repeats_undefinedly &&
         ((flags.modified | flags.set_0 | flags.set_1) & ~kStatusFlags) == 0 && is_of_a_safe_category(it) &&
         std::ranges::any_of(it.operands(), x86::is_written) &&
         std::ranges::all_of(it.operands(), [&](const auto& operand) { return is_safe_operand(it, operand); });
}

std::vector<Form> all_safe_forms(const std::function<void()>& pause) { return FormFinder().find(pause); }

}  // namespace rigcheck::instructions
