#include <gtest/gtest.h>

#include <set>

#include "common/digest.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

class EveryKernel : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    try {
      workload = rig.make();
    } catch (const Unsupported& lack) {
      GTEST_SKIP() << lack.what();
    }
  }

  Rig rig{"cpu: {kernels: " + GetParam() + "}"};
  std::unique_ptr<Workload> workload;
};
INSTANTIATE_TEST_SUITE_P(Cpu, EveryKernel,
                         testing::Values("gemm-fp32", "gemm-fp64", "gemm-bf16", "gemm-int8", "conv", "zlib", "zstd",
                                         "hash", "light", "interpreter"));

TEST_P(EveryKernel, LaysAWrongResultOnItsCpuAndAFlippedInputOnMemory) {
  EXPECT_TRUE(rig.run(*workload, 8).any());
  ASSERT_TRUE(rig.faults().empty());

  rig.plant(Step::kResult, flip(8));
  rig.run(*workload, 8);
  ASSERT_EQ(rig.faults().size(), 1);
  EXPECT_EQ(rig.faults()[0].step, Step::kResult);
  EXPECT_EQ(rig.faults()[0].cpu, rig.context().cpu());
  EXPECT_EQ(rig.faults()[0].virtual_address(), std::nullopt);

  std::uint64_t address = 0;
  rig.plant(Step::kInputs, [&](std::span<std::byte> data) {
    flip(18, 6)(data);
    address = address_of(&data[16]);
  });
  rig.run(*workload, 8);
  ASSERT_EQ(rig.faults().size(), 2) << "one flipped input is one error";
  EXPECT_EQ(rig.faults()[1].step, Step::kInputs);
  EXPECT_EQ(rig.faults()[1].virtual_address(), Hex{address});
}

// The inputs of the first step that has others than `old`.
Digest next_inputs(Rig& rig, Workload& workload, Digest old) {
  Digest inputs = old;
  rig.plant(Step::kInputs, [&](std::span<std::byte> data) { inputs = digest(data); }, 0, INT32_MAX);
  while (inputs == old) {
    rig.context().board().turn_back(-1s);
    rig.run(workload, 1);
  }
  rig.plant(Step::kNone, {});
  return inputs;
}

TEST(Cpu, AProductGetsNewInputsThatAreInTurnExactAndDense) {
  Rig rig("cpu: {}");
  const auto workload = rig.make();
  std::set<Digest> seen;
  Digest inputs = 0;
  for (int draw = 0; draw < 3; ++draw) {
    inputs = next_inputs(rig, *workload, inputs);
    EXPECT_TRUE(seen.insert(inputs).second);
    std::size_t dense = 0;
    rig.plant(Step::kInputs, [&](std::span<std::byte> data) {
      dense =
          std::ranges::count_if(view_as<std::uint32_t>(data).first(1000), [](auto bits) { return bits % 256 != 0; });
    });
    rig.run(*workload, 1);
    EXPECT_EQ(dense > 900, rig.context().inputs_number() % 2 == 1);
  }
  EXPECT_TRUE(rig.faults().empty());
}

TEST(Cpu, DenseInputsCatchACoreThatIsWrongOnceAndOneThatAlwaysIs) {
  for (const std::string kernel : {"gemm-fp32", "gemm-fp64", "conv"}) {
    Rig rig("cpu: {kernels: " + kernel + "}");
    const int bad = rig.context().cpu();
    rig.context().inputs_number() = 5;  // an odd draw, for one job and for four
    const auto workload = rig.make();
    rig.run(*workload, 4);
    ASSERT_TRUE(rig.faults().empty());
    rig.plant(Step::kResult, flip(0));
    rig.run(*workload, 1);
    ASSERT_EQ(rig.faults().size(), 1) << kernel;

    if (cpu_on_another_core(rig.context().cpus(), bad)) {
      rig.plant(
          Step::kResult, [&](std::span<std::byte> data) { data[0] ^= std::byte{sched_getcpu() == bad}; }, 0, INT32_MAX);
      rig.make();
      ASSERT_EQ(rig.faults().size(), 2) << kernel;
      EXPECT_EQ(rig.faults()[1].cpu, bad);
    }
  }
}

TEST(Cpu, EveryLayerGetsItsTurnHoweverTheWorkersOtherTestsFallBetween) {
  Rig rig("cpu: {kernels: conv}");
  const auto workload = rig.make();
  for (int step = 0; step < 3; ++step) {
    EXPECT_FALSE(workload->checked_all_data());
    workload->step();  // the worker's step number stays the same
  }
  EXPECT_TRUE(workload->checked_all_data());
}

TEST(Cpu, ABadCoreCannotSpoilTheReference) {
  Rig rig("cpu: {}");
  rig.plant(Step::kResult, flip(2, 3), 0, 2);  // both of the first two runs, and alike
  const auto workload = rig.make();
  EXPECT_TRUE(rig.run(*workload, 5).any());
  ASSERT_EQ(rig.faults().size(), 1);
  EXPECT_EQ(rig.faults()[0].step, Step::kReference);
}

TEST(Cpu, AKernelThatIsAlwaysWrongEverywhereIsNoHardwareError) {
  Rig rig("cpu: {}");
  rig.plant(Step::kResult, flip(2, 3), 0, INT32_MAX);
  EXPECT_THROW(rig.make(), Obstacle);
  EXPECT_TRUE(rig.faults().empty());
}

TEST(Cpu, ContentionFindsOneLostUpdateOnce) {
  Rig rig("cpu: {kernels: contention, workers: 2}");
  const auto workload = rig.make();
  rig.plant(Step::kCounters, [](std::span<std::byte> data) { --view_as<std::uint64_t>(data)[0]; }, 3);
  rig.run(*workload, 8);
  workload->finish();
  ASSERT_EQ(rig.faults().size(), 1);
  EXPECT_EQ(rig.faults()[0].step, Step::kTotal);

  rig.plant(Step::kCounters, flip(8));
  rig.run(*workload, 2);
  EXPECT_EQ(rig.faults().at(1).step, Step::kOwnWord);
}

TEST(Cpu, ChurnChecksBothSidesOfAForkAndTheAnswer) {
  for (const Step step : {Step::kCopiedPages, Step::kParentsPages, Step::kAnswer}) {
    Rig rig("cpu: {kernels: churn}");
    const auto workload = rig.make();
    rig.plant(step, flip(1), 1);
    EXPECT_TRUE(rig.run(*workload, 3).any());
    ASSERT_EQ(rig.faults().size(), 1) << name_of(step);
    EXPECT_EQ(rig.faults()[0].step, step);
  }
}

}  // namespace
}  // namespace rigcheck
