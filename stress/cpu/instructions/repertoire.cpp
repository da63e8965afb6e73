#include "stress/cpu/instructions/repertoire.hpp"

#include <algorithm>
#include <map>

#include "common/random.hpp"
#include "common/regex.hpp"
#include "common/text.hpp"
#include "probes/system_root.hpp"
#include "stress/cpu/x86/processor.hpp"

namespace rigcheck::instructions {
namespace {

// How often a unit is chosen. Fleet studies find most defects in FMA, then in other vector arithmetic and x87.
// Beyond that, a unit with many mnemonics needs more turns to get through them.
constexpr int weight_of(Unit unit) {
  using enum Unit;
  constexpr std::array<std::pair<Unit, int>, 9> kHeavy{{{kFma, 20},
                                                        {kFloat, 8},
                                                        {kVectorInteger, 8},
                                                        {kShuffle, 8},
                                                        {kConvert, 6},
                                                        {kX87, 5},
                                                        {kVectorMultiply, 4},
                                                        {kBits, 4},
                                                        {kHighByte, 4}}};
  const auto* heavy = std::ranges::find(kHeavy, unit, &std::pair<Unit, int>::first);
  return heavy == kHeavy.end() ? 2 : heavy->second;
}

constexpr std::uint64_t kProgramsForOneHot = 8;
constexpr std::size_t kHotExercises = 48;
constexpr std::size_t kMostHotForms = 4;
// So many exercises of a survey go through the forms in order, so that the rarest get their turn too.
constexpr std::size_t kExercisesInOrder = 8;

bool is_within(const Form& form, Isa cap) {
  if (cap > Isa::kAvx2) {
    return true;
  }
  const x86::Instruction it = form.decoded();
  return cap == Isa::kSse4
             ? it.info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY
             : it.info.meta.isa_ext != ZYDIS_ISA_EXT_AVX512EVEX && it.info.meta.isa_ext != ZYDIS_ISA_EXT_AVX512VEX;
}

// The first Ryzens run FMA4 without listing it, and are reported to get it wrong. QEMU takes XOP's prefix for `pop`.
bool may_try(ZydisISASet extension) {
  return !contains(std::array{ZYDIS_ISA_SET_FMA4, ZYDIS_ISA_SET_XOP, ZYDIS_ISA_SET_TBM}, extension) ||
         x86::has_bulldozer_extensions();
}

// Several forms, as an emulator may lack just one.
bool can_run(Sandbox& sandbox, const std::vector<const Form*>& extension) {
  constexpr std::size_t kTries = 4;
  for (std::size_t attempt = 0; attempt < kTries; ++attempt) {
    const auto form = std::span(extension).subspan(attempt * extension.size() / kTries, 1);
    sandbox.load(std::make_shared<Program>(write_program(form, {}, attempt)));
    sandbox.fill_pools(0, Classes::kOrdinary);
    if (!sandbox.program().exercises.empty() && !sandbox.run(0)) {
      return true;
    }
  }
  return false;
}

// Zydis's AVX512_VNNI_256 is the kernel's avx512_vnni.
std::optional<std::string> flag_of(ZydisISASet extension) {
  static const Regex without_width("^(.*?)(_128N?|_256|_512|_SCALAR|_KOP)?$");
  static const std::string first_cpu = read_file(SystemRoot().at("/proc/cpuinfo"), kPageSize).value_or("");
  const std::string name = lower(without_width.group(ZydisISASetGetString(extension)));
  return contains(words(first_cpu), name) ? std::optional(name) : std::nullopt;
}

template <class Items>
const auto& any_of(const Items& items, Random& random) {
  return items[random.below(items.size())];
}

}  // namespace

Repertoire::Repertoire(Sandbox& sandbox, Isa cap, const std::function<void()>& pause) : forms_(all_safe_forms(pause)) {
  const bool mixed = x86::designs_may_be_hidden();
  std::erase_if(forms_, [&](const Form& form) { return !is_within(form, cap) || (mixed && form.differs_by_design); });

  std::map<ZydisISASet, std::vector<const Form*>> extensions;
  for (const Form& form : forms_) {
    extensions[form.extension].push_back(&form);
  }
  std::set<ZydisISASet> absent;
  std::set<std::string> true_flags;
  for (const auto& [extension, forms] : extensions) {
    const bool runs = may_try(extension) && can_run(sandbox, forms);
    pause();
    if (!runs) {
      absent.insert(extension);
    }
    if (const auto flag = flag_of(extension)) {
      (runs ? true_flags : false_extensions_).insert(*flag);
    }
  }
  std::erase_if(false_extensions_, [&](const std::string& flag) { return true_flags.contains(flag); });
  std::erase_if(forms_, [&](const Form& form) { return absent.contains(form.extension); });

  std::map<std::pair<Unit, ZydisMnemonic>, Group> groups;
  for (const Form& form : forms_) {
    groups[{form.unit, form.mnemonic}].push_back(&form);
  }
  for (auto& [key, group] : groups) {
    auto& unit = units_.at(static_cast<std::size_t>(key.first));
    tickets_.insert(tickets_.end(), unit.empty() ? weight_of(key.first) : 0, key.first);
    unit.push_back(std::move(group));
  }
}

Repertoire::Choice Repertoire::choose(std::uint64_t program) const {
  Random random(program);
  const auto any_unit = [&]() -> const auto& { return units_.at(static_cast<std::size_t>(any_of(tickets_, random))); };
  Choice choice;
  if (random.below(kProgramsForOneHot) == 0) {
    choice.style = {.hot = true, .classes = random.below(2) == 0 ? Classes::kOrdinary : Classes::kAll};
    const auto& unit = any_unit();
    Group few(1 + random.below(kMostHotForms));
    std::ranges::generate(few, [&] { return any_of(any_of(unit, random), random); });
    std::generate_n(std::back_inserter(choice.forms), kHotExercises, [&] { return any_of(few, random); });
  } else {
    std::generate_n(std::back_inserter(choice.forms), kExercisesInOrder,
                    [&, next = random.below(forms_.size())]() mutable { return &forms_[next++ % forms_.size()]; });
    std::generate_n(std::back_inserter(choice.forms), kMostExercises - kExercisesInOrder,
                    [&] { return any_of(any_of(any_unit(), random), random); });
  }
  std::erase_if(choice.forms, [&](const Form* form) { return withdrawn_.contains({form->mnemonic, form->extension}); });
  return choice;
}

}  // namespace rigcheck::instructions
