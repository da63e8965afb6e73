#include "stress/scheduler/recorder.hpp"

#include <gtest/gtest.h>

#include "common/json.hpp"
#include "reports/journal/reader.hpp"
#include "reports/render/json.hpp"
#include "tests/fakes/machines.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

struct Recording : testing::Test {
  Recording() {
    const Machine machine = make_machine({});
    recorder.record(
        RunStart{.machine = machine, .plan = plan_for("stages: [{duration: 1h, workloads: {cpu: }}]", machine)});
  }

  // As `rigcheck report` gives it, which must be what the run gave.
  Report close() {
    const Report live = recorder.close();
    Analysis stored;
    read_journal(folder.path() / kJournalName, [&](const Record& record) {
      stored.add(record);
      const auto* progress = std::get_if<Progress>(&record);
      totals += progress != nullptr && !progress->work.empty() ? 1 : 0;
      errors += std::holds_alternative<Fault>(record) ? 1 : 0;
    });
    EXPECT_EQ(report_json(stored.report()), report_json(live));
    return stored.report();
  }

  void crash(int worker, int cpu, bool replay, const std::string& place) {
    recorder.record_from_stage(Fault{.kind = FaultKind::kCrash,
                                     .finder = Finder{.worker = worker, .workload = Kind::kCpu},
                                     .cpu = cpu,
                                     .crash = Crash{.instruction = place, .replay = replay, .fresh = replay}},
                               0);
  }

  TempFolder folder;
  Recorder recorder{create_journal(Folder::open(folder.path()))};
  int totals = 0;
  int errors = 0;
};

TEST_F(Recording, ALongRunKeepsEveryHeartbeatAndFewTotals) {
  for (int beat = 1; beat <= 1003; ++beat) {
    recorder.record_progress(
        {.time = 2.0 * beat, .seconds = 2s * beat, .work = {{"cpu", {{"conv", {.flops = 10.0 * beat}}}}}}, false);
  }
  const Report report = close();
  const WorkloadTotals& cpu = report.workloads.at(Kind::kCpu);
  EXPECT_EQ(totals, 150 + 170);
  EXPECT_EQ(report.seconds(), 2006s);
  EXPECT_EQ(cpu.work.flops, 10'000);
  EXPECT_EQ(std::pair(cpu.rate.least(), cpu.rate.most()), std::pair(5.0, 5.0));
}

TEST_F(Recording, AFloodOfCrashesIsCountedWholeAndListedInPart) {
  for (int count = 0; count < 30'000; ++count) {
    crash(0, 0, false, "anywhere");
  }
  recorder.record_progress({}, true);
  EXPECT_EQ(close().error_count, 30'000);
  EXPECT_LT(errors, 23'000);
}

TEST_F(Recording, AFloodOfOneKindOrFromOneWorkerHidesNoOther) {
  const auto record = [&](Fault fault) { recorder.record_from_stage(fault, 0); };
  for (int count = 0; count < 20'000; ++count) {
    record({.step = Step::kCheck, .finder = Finder{}});
    record({.kind = FaultKind::kPcie, .step = Step::kAer, .place = PciPlace{"0000:01:00.0"}});
  }
  record({.step = Step::kCheck, .time = 1, .finder = Finder{.worker = 3}});
  record({.step = Step::kCompare, .time = 2, .finder = Finder{}});
  record({.kind = FaultKind::kEcc, .step = Step::kEdac, .time = 3});
  recorder.record_progress({}, true);
  const Report report = close();
  EXPECT_EQ(report.error_count, 40'003);
  EXPECT_EQ(report.errors.end()[-3].finder->worker, 3);
  const Json listed = Json::parse(report_json(report))["errors"];
  EXPECT_EQ(listed.size(), 1002);
  EXPECT_EQ(listed[1000]["step"], "compare");
  EXPECT_EQ(listed[1001]["kind"], "ecc");
}

TEST_F(Recording, ABugThatCrashesThousandsOfWorkersIsNoFail) {
  for (const int replay : {0, 1}) {
    for (int worker = 0; worker < kMostWorkers; ++worker) {
      crash(worker, replay, replay == 1, "lib.so+0x10");
    }
  }
  recorder.record_progress({}, true);
  EXPECT_EQ(recorder.analysis().error_count(), 0);
  EXPECT_EQ(close().verdict(), Verdict::kInconclusive);
}

}  // namespace
}  // namespace rigcheck
