#include "reports/analysis/analysis.hpp"

#include <gmock/gmock.h>

#include "common/json.hpp"
#include "reports/journal/reader.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"
#include "tests/fakes/machines.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

using testing::HasSubstr;

RunStart start() {
  const Machine machine = make_machine({.cores = 2, .threads = 2});
  return {.machine = machine, .plan = plan_for("stages: [{duration: 1m, workloads: {cpu: }}]", machine)};
}

Progress done() { return {.seconds = 1min, .work = {{"cpu", {{"gemm-fp32", {.flops = 1e12}}}}}, .complete = true}; }

Report analyse(const std::vector<Record>& records) {
  Analysis analysis;
  analysis.add(start());
  for (const Record& record : records) {
    analysis.add(record);
  }
  return analysis.report();
}

Fault crash(int cpu, bool replay, const char* place = "lib.so+0x10") {
  return {.kind = FaultKind::kCrash,
          .stage = 0,
          .finder = Finder{.workload = Kind::kCpu},
          .cpu = cpu,
          .crash = Crash{.signal = "SIGSEGV", .instruction = place, .replay = replay, .fresh = replay}};
}

TEST(Verdict, APassIsEarned) {
  EXPECT_EQ(analyse({done(), NotTested{}, Note{}, RunEnd{}}).verdict(), Verdict::kPass);
  EXPECT_EQ(analyse({done()}).verdict(), Verdict::kInconclusive);
  EXPECT_EQ(analyse({Progress{}, RunEnd{}}).verdict(), Verdict::kInconclusive);
  EXPECT_EQ(analyse({Progress{.complete = true}, RunEnd{}}).verdict(), Verdict::kInconclusive);
  EXPECT_EQ(analyse({done(), Shortfall{"x"}, RunEnd{}}).verdict(), Verdict::kInconclusive);
}

TEST(Verdict, EvidenceOutranksAnInterruption) {
  EXPECT_EQ(analyse({Fault{}, Shortfall{"interrupted"}}).verdict(), Verdict::kFail);
}

TEST(Verdict, OnlyTheSameCrashOnAnotherPhysicalCoreIsSoftware) {
  EXPECT_EQ(analyse({crash(0, false), crash(1, true), RunEnd{}}).verdict(), Verdict::kInconclusive);
  EXPECT_EQ(analyse({crash(0, false), crash(2, true), RunEnd{}}).error_count, 2) << "an SMT sibling is no control";
  EXPECT_EQ(analyse({crash(0, false), crash(1, true, "lib.so+0x99"), RunEnd{}}).error_count, 2);
  EXPECT_EQ(analyse({crash(0, false), crash(1, false), RunEnd{}}).error_count, 2);
}

TEST(Verdict, TheSameCrashFromInheritedStateIsOneEventInRamUntilAFreshProcessRepeatsIt) {
  Fault forked = crash(1, true);
  forked.crash->fresh = false;
  forked.time = 30;
  const Report report = analyse({crash(0, false), forked, RunEnd{}});
  EXPECT_EQ(std::tuple(report.error_count, report.event_count, report.suspects.at(0).component),
            std::tuple(2, 1, Component::kRam));
  EXPECT_EQ(analyse({crash(0, false), forked, crash(0, true), RunEnd{}}).verdict(), Verdict::kInconclusive);
}

TEST(Verdict, AStepThatIsEndlessOnAnotherCoreTooIsNoHang) {
  const auto hang = [](int cpu, bool replay) {
    Fault fault = crash(cpu, replay, "");
    fault.kind = FaultKind::kHang;
    return fault;
  };
  EXPECT_EQ(analyse({hang(0, false), RunEnd{}}).verdict(), Verdict::kFail);
  EXPECT_THAT(analyse({hang(0, false), hang(1, true), RunEnd{}}).shortfalls.at(0), HasSubstr("not to the hardware"));
  EXPECT_EQ(analyse({hang(0, false), hang(1, true), RunEnd{}}).error_count, 0);
}

TEST(Verdict, WithNoOtherCoreToReplayOnTheSameCrashProvesNothing) {
  RunStart confined = start();
  std::erase_if(confined.plan.cpus, [](const Cpu& cpu) { return cpu.core != 0; });
  const Report report = analyse({confined, crash(0, false), crash(2, true), RunEnd{}});
  EXPECT_EQ(report.verdict(), Verdict::kInconclusive);
  EXPECT_THAT(report.shortfalls.at(0), HasSubstr("allow a second physical core"));
  EXPECT_EQ(analyse({confined, crash(0, false), RunEnd{}}).verdict(), Verdict::kFail);
}

TEST(Report, CountsEveryErrorAndListsTheFirstThousand) {
  std::vector<Record> records(1500, Fault{.finder = Finder{}, .cpu = 3});
  records.emplace_back(Progress{.unlisted_errors = {{"memory", 1'000'000}}});
  const Report report = analyse(records);
  EXPECT_EQ(report.error_count, 1'001'500);
  EXPECT_EQ(Json::parse(report_json(report))["errors"].size(), 1000);
  EXPECT_EQ(report.tallies.by_cpu.at(3), 1500);
}

TEST(Report, AFileNameCannotDriveTheTerminal) {
  EXPECT_THAT(report_text(analyse({Fault{.file = "a\x1b[2J\n.jpg"}})), HasSubstr("a\\x1b[2J\\x0a.jpg"));
}

TEST(Journal, CutAtAnyByteItKeepsEveryWholeErrorAndNeverPasses) {
  const std::string head = encode_record(start());
  const std::string error = encode_record(Fault{.step = Step::kCheck});
  const std::string tail = error + encode_record(done()) + encode_record(RunEnd{});
  const TempFolder folder;
  for (std::size_t length = 0; length <= tail.size(); ++length) {
    Analysis analysis;
    read_journal(folder.write("j", head + tail.substr(0, length)), [&](const Record& record) { analysis.add(record); });
    ASSERT_EQ(analysis.report().verdict(), length + 1 >= error.size() ? Verdict::kFail : Verdict::kInconclusive)
        << length;
  }
}

TEST(Journal, ADamagedLineMayHaveBeenAnError) {
  const TempFolder folder;
  Analysis analysis;
  read_journal(
      folder.write("j", encode_record(start()) + "{\"type\":\"err\n" + encode_record(done()) + encode_record(RunEnd{})),
      [&](const Record& record) { analysis.add(record); });
  EXPECT_THAT(analysis.report().shortfalls.at(0), HasSubstr("1 damaged line"));
}

TEST(Journal, EveryPartOfAFaultComesBack) {
  const GpuId gpu{1, "b", "0000:02:00.0"};
  for (const Place& place :
       {Place(), Place(HostPlace{Hex{1}, Hex{2}, "A1"}), Place(GpuPlace{gpu, gpu, Hex{3}}), Place(PciPlace{"x"})}) {
    for (const Step step : all_of<Step>()) {
      Fault fault = crash(1, true);
      fault.step = step;
      fault.place = place;
      fault.value = {.expected = {0}, .actual = {5}, .reread = Hex{6}};
      fault.component = Component::kPower;
      fault.origin = {Origin::Type::kFile, UINT64_MAX};
      const auto back = std::get<Fault>(*decode_record(encode_record(fault)));
      ASSERT_EQ(std::tuple(back.step, back.place.index(), back.origin), std::tuple(step, place.index(), fault.origin));
      ASSERT_EQ(encode_record(back), encode_record(fault));
    }
  }
}

TEST(Journal, ALaterFormatIsRefusedByName) {
  RunStart later = start();
  later.format = kFormat + 1;
  EXPECT_THROW(decode_record(encode_record(later)), InputError);
}

TEST(Journal, NestingOfAnyDepthIsOnlyDamage) {
  const std::string deep = std::string(200'000, '[') + std::string(200'000, ']');
  for (const char* key : {"format", "type", "kind", "gpu", "cpu", "expected", "detail"}) {
    EXPECT_FALSE(decode_record(R"({"type":"error",")" + std::string(key) + "\":" + deep + '}')) << key;
  }
}

}  // namespace
}  // namespace rigcheck
