#include <gmock/gmock.h>
#include <sched.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <set>

#include "common/text.hpp"
#include "stress/cpu/instructions/repertoire.hpp"
#include "stress/cpu/instructions/wrong_exercise.hpp"
#include "stress/cpu/other_cores.hpp"
#include "tests/fakes/many_cores.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck::instructions {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

TEST(Forms, HaveEveryKindOfWorkAndNothingThatLeavesTheProgramOrReadsTimeOrIdentity) {
  std::set<std::string> mnemonics;
  for (const Form& form : all_safe_forms([] {})) {
    mnemonics.insert(form.decoded().mnemonic());
  }
  for (const char* wanted : {"adc", "idiv", "fyl2x", "paddq", "vfmadd231pd", "vcvtps2ph", "vpgatherdd", "vpscatterqq",
                             "movsb", "cmpxchg16b", "crc32", "sha256rnds2", "vpdpbusd", "vaddph", "kandw", "jz"}) {
    EXPECT_TRUE(mnemonics.contains(wanted)) << wanted;
  }
  for (const char* unsafe :
       {"syscall", "sysenter", "int",    "int3",   "call",  "jmp",     "ret",       "push",        "pop",    "leave",
        "rdtsc",   "rdtscp",   "rdpmc",  "cpuid",  "rdpid", "rdrand",  "rdseed",    "xgetbv",      "lsl",    "sgdt",
        "std",     "ldmxcsr",  "fldcw",  "fxsave", "xsave", "wrpkru",  "wrfsbase",  "clzero",      "xbegin", "xtest",
        "in",      "hlt",      "umwait", "enqcmd", "ud2",   "fnstenv", "sttilecfg", "encodekey128"}) {
    EXPECT_FALSE(mnemonics.contains(unsafe)) << unsafe;
  }
}

TEST(Forms, CanAllBeWrittenAlsoThoseThatThisProcessorLacks) {
  std::uint64_t seed = 0;
  for (const Form& form : all_safe_forms([] {})) {
    EXPECT_EQ(write_program(std::array{&form}, {}, ++seed).exercises.size(), 1) << form.decoded().text();
  }
}

TEST(Operands, ComeFromEveryClass) {
  std::vector<float> pool(kPoolBytes / sizeof(float));
  fill_pool(Pool::kFloat32, std::as_writable_bytes(std::span(pool)), 1, Classes::kAll);
  for (const int kind : {FP_NORMAL, FP_SUBNORMAL, FP_ZERO, FP_INFINITE, FP_NAN}) {
    EXPECT_GT(std::ranges::count(pool, kind, [](float value) { return std::fpclassify(value); }), 10) << kind;
  }
  EXPECT_GT(std::ranges::count_if(pool, [](float value) { return std::isnormal(value) && value > 1e20; }), 10);
  EXPECT_GT(std::ranges::count_if(pool, [](float value) { return std::isnormal(value) && std::abs(value) < 1e-20; }),
            10);
}

class Programs : public testing::Test {
 protected:
  void load(std::span<const Form* const> forms, ProgramStyle style, std::uint64_t seed) {
    sandbox.load(std::make_shared<Program>(write_program(forms, style, seed)));
    sandbox.fill_pools(seed / 256, style.classes);
  }
  Outcome run(std::size_t set) {
    const auto trap = sandbox.run(set);
    return {{sandbox.trace().begin(), sandbox.trace().end()}, trap};
  }

  Sandbox sandbox;
  Repertoire repertoire{sandbox, Isa::kBest, [] {}};
};

TEST_F(Programs, OfEveryFormRunAndWriteNothingButTheirResults) {
  std::uint64_t seed = 0;
  for (const Form& form : repertoire.forms()) {
    load(std::array{&form}, {}, ++seed);
    const Program& program = sandbox.program();
    ASSERT_EQ(program.exercises.size(), 1) << form.decoded().text();
    const Digest inputs = sandbox.inputs_digest();
    Outcome outcome = run(seed % kOperandSets);
    ASSERT_FALSE(outcome.trap) << form.decoded().text();
    ASSERT_EQ(sandbox.inputs_digest(), inputs) << form.decoded().text();
    for (std::size_t round = 0; round < kRounds; ++round) {
      for (const Value& result : program.exercises[0].results) {
        const Bytes bytes = result.bytes < 8 ? 8 : result.bytes;
        std::memset(&outcome.trace[(round * program.row_bytes) + result.offset], 0, bytes);
      }
    }
    ASSERT_EQ(outcome.trace, std::vector<std::byte>(outcome.trace.size())) << form.decoded().text();
  }
}

TEST_F(Programs, GiveTheSameWhateverRanBeforeAndSoonVisitNearlyEveryForm) {
  std::set<const Form*> visited;
  for (std::uint64_t number = 0; number < 4000; ++number) {
    const auto choice = repertoire.choose(number);
    visited.insert(choice.forms.begin(), choice.forms.end());
    if (number < 200) {
      load(choice.forms, choice.style, number);
      const Outcome first = run(0);
      run(1);
      ASSERT_FALSE(first.trap) << number;
      ASSERT_EQ(run(0).trace, first.trace) << number;
    }
  }
  EXPECT_GT(visited.size(), repertoire.forms().size() * 95 / 100);
}

TEST_F(Programs, NameTheFirstWrongInstructionItsOperandsAndTheLane) {
  const auto form_of = [&](ZydisMnemonic mnemonic) {
    return &*std::ranges::find(repertoire.forms(), mnemonic, &Form::mnemonic);
  };
  load(std::array{form_of(ZYDIS_MNEMONIC_ADC), form_of(ZYDIS_MNEMONIC_PADDD), form_of(ZYDIS_MNEMONIC_MULPS)}, {}, 1);
  const Outcome right = run(3);
  Outcome wrong = right;
  const Program& program = sandbox.program();
  const std::size_t lane = (5 * program.row_bytes) + program.exercises[2].results[0].offset + 8;
  wrong.trace[lane] ^= std::byte{0x10};
  wrong.trace[(6 * program.row_bytes) + program.exercises[0].results[0].offset] ^= std::byte{1};

  Fault fault;
  name_instruction(fault, sandbox, 3, right, wrong);
  ASSERT_TRUE(fault.instruction);
  EXPECT_EQ(fault.instruction->mnemonic, "mulps");
  EXPECT_EQ(fault.instruction->lane, (Lane{.index = 2, .bits = 32}));
  EXPECT_EQ(fault.value->mask(), 0x10);
  ASSERT_THAT(fault.instruction->operands, ElementsAre(StartsWith("xmm"), StartsWith("xmm")));
  float product = 1;
  for (const std::string& operand : fault.instruction->operands) {
    product *= std::bit_cast<float>(*to_number<std::uint32_t>(operand.substr(operand.size() - 24, 8), 16));
  }
  EXPECT_EQ(std::bit_cast<std::uint32_t>(product), fault.value->expected.value) << "they are the real operands";
}

TEST_F(Programs, EndAtAnIllegalInstructionAndCanDoWithoutIt) {
  const auto choice = repertoire.choose(1);
  auto program = std::make_shared<Program>(write_program(choice.forms, choice.style, 1));
  const Exercise& exercise = program->exercises[7];
  std::ranges::copy(x86::Code{0x0f, 0x0b}, &program->code[exercise.instruction]);  // ud2
  sandbox.load(program);
  sandbox.fill_pools(1, Classes::kAll);
  const auto trap = sandbox.run(0);
  ASSERT_TRUE(trap);
  EXPECT_EQ(trap->signal, SIGILL);
  EXPECT_EQ(exercise_at(*program, trap->offset), &exercise);

  repertoire.withdraw(*exercise.form);
  EXPECT_FALSE(contains(repertoire.choose(1).forms, exercise.form));
}

TEST(Instructions, KeepToTheIsaOfTheStage) {
  Sandbox sandbox;
  const Repertoire repertoire(sandbox, Isa::kSse4, [] {});
  EXPECT_GT(repertoire.forms().size(), 1000);
  EXPECT_EQ(std::ranges::count(repertoire.forms(), 'v', [](const Form& form) { return *form.decoded().mnemonic(); }),
            0);
}

TEST(Instructions, LayAWrongResultOnItsCpuAndInstructionAndAFlippedOperandOnMemory) {
  Rig rig("cpu: {kernels: instructions}");
  const auto workload = rig.make();
  EXPECT_TRUE(rig.run(*workload, 40).any());
  workload->finish();
  ASSERT_TRUE(rig.faults().empty());

  // In the first run of an operand set, and in the second.
  for (const int skip : {0, 1}) {
    rig.plant(Step::kResult, flip(0), skip);
    rig.run(*workload, 2);
    ASSERT_EQ(rig.faults().size(), skip + 1);
    EXPECT_EQ(rig.faults().back().cpu, rig.context().cpu());
    EXPECT_TRUE(rig.faults().back().instruction);
  }

  std::uint64_t address = 0;
  rig.plant(Step::kInputs, [&](std::span<std::byte> pools) {
    const auto pool = pools.subspan(static_cast<std::size_t>(Pool::kFloat32) * kPoolBytes);
    flip(1024)(pool);
    address = address_of(&pool[1024]);
  });
  rig.run(*workload, 4);
  workload->finish();
  ASSERT_EQ(rig.faults().size(), 3);
  EXPECT_EQ(rig.faults().back().virtual_address(), Hex{address});
}

TEST(Instructions, CatchACoreThatIsAlwaysWrong) {
  Rig rig("cpu: {kernels: instructions}");
  const int bad = rig.context().cpu();
  if (!cpu_on_another_core(rig.context().cpus(), bad)) {
    GTEST_SKIP() << "needs two physical cores";
  }
  const auto workload = rig.make();
  rig.plant(
      Step::kResult, [&](std::span<std::byte> trace) { trace[0] ^= std::byte{sched_getcpu() == bad}; }, 0, INT32_MAX);
  rig.run(*workload, 3);
  workload->finish();
  ASSERT_EQ(rig.faults().size(), 3);
  EXPECT_EQ(rig.faults()[0].cpu, bad);
  EXPECT_TRUE(rig.faults()[0].instruction);
}

using Sample = OtherCores::Sample;

// The core of CPUs 2 and 3 gives 1 where the others give 0.
std::vector<OtherCores::Finding> findings(int cores, const std::vector<Sample>& samples) {
  ManyCores context(cores);
  context.visit(1);
  auto found = OtherCores(context).vote(samples, [&] { return context.cpu() / 2 == 1 ? 1 : 0; }).findings;
  EXPECT_EQ(context.cpu(), 1);
  return found;
}

TEST(OtherCores, OutvoteABadCoreWhetherItRanFirstOrWasTheWitness) {
  for (const auto& samples : {std::vector<Sample>{{2, 1}, {4, 0}}, {{0, 0}, {2, 1}}}) {
    const auto found = findings(128, samples);
    ASSERT_EQ(found.size(), 1);
    EXPECT_EQ(found[0].wrong, (Sample{2, 1}));
    EXPECT_EQ(found[0].or_cpu, std::nullopt);
  }
}

TEST(OtherCores, NameBothOfTwoCoresThatDisagreeAndAskNoSibling) {
  const auto found = findings(2, {{2, 1}});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].wrong.cpu, 2);
  EXPECT_LT(found[0].or_cpu, 2);
}

TEST(OtherCores, LayAResultThatWasWrongOnceOnItsOwnCore) {
  for (const int cores : {1, 4}) {
    const auto found = findings(cores, {{0, 7}, {0, 0}});
    EXPECT_EQ(std::ranges::count(found, Sample{0, 7}, &OtherCores::Finding::wrong), 1);
    EXPECT_EQ(std::ranges::count(found, Sample{0, 0}, &OtherCores::Finding::wrong), 0);
  }
}

}  // namespace
}  // namespace rigcheck::instructions
