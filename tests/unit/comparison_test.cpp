#include "reports/analysis/comparison.hpp"

#include <gmock/gmock.h>

#include "common/text.hpp"
#include "reports/analysis/analysis.hpp"
#include "reports/analysis/diagnosis.hpp"
#include "reports/analysis/statistics.hpp"
#include "reports/analysis/work_shares.hpp"
#include "stress/catalog.hpp"
#include "stress/diagnose/trials.hpp"
#include "tests/fakes/machines.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

using testing::AllOf;
using testing::HasSubstr;

struct Sketch {
  int mts = 3200;
  int errors = 0;
  double apart = 60;  // seconds
  bool one_cell = false;
  std::string host = "rig";
  std::string kernel = "6.1";
  double terabytes = 100;
  double degrees = 70;
};

RunSummary run(const Sketch& sketch) {
  Machine machine = make_machine({});
  machine.identity.host = sketch.host;
  machine.kernel = sketch.kernel;
  machine.firmware.dimms = {{.running_mts = sketch.mts}};
  Analysis analysis;
  analysis.add(
      RunStart{.machine = machine, .plan = plan_for("stages: [{duration: 1h, workloads: {memory: }}]", machine)});
  for (int error = 0; error < sketch.errors; ++error) {
    analysis.add(Fault{.time = error * sketch.apart,
                       .finder = Finder{},
                       .place = HostPlace{Hex{8}, Hex{sketch.one_cell ? 8 : error * 1_MiB}}});
  }
  analysis.add(Reading{.values = {{"cpu_temperature_c", sketch.degrees}}});
  analysis.add(Progress{.seconds = 1h,
                        .work = {{"memory", {{"sweep", {.bytes = static_cast<Bytes>(sketch.terabytes * 1e12)}}}}},
                        .complete = true});
  analysis.add(RunEnd{});
  static int count = 0;
  RunSummary summary = summarise(analysis.report());
  summary.folder = std::to_string(++count);
  return summary;
}

std::string conclusion(const Sketch& one, const Sketch& other) {
  return compare_runs({run(one), run(other)}).conclusion;
}

TEST(Statistics, AreTheExactOnes) {
  EXPECT_DOUBLE_EQ(chance_of_at_least(10, 10, 0.5), 1.0 / 1024);
  EXPECT_NEAR(count_interval(0).second, 3.689, 1e-3);
  EXPECT_NEAR(count_interval(10).first, 4.795, 1e-3);
  EXPECT_NEAR(count_interval(10).second, 18.39, 1e-2);
}

TEST(Compare, SaysWhatChanceWouldGive) {
  EXPECT_EQ(conclusion({}, {.mts = 2133, .errors = 12}),
            "errors at 2133 MT/s, none at 3200 MT/s, which chance would give less than once in 1,000");
  EXPECT_THAT(conclusion({.mts = 2133, .errors = 2}, {}),
              AllOf(HasSubstr("too short to tell"), HasSubstr("run 2 h 28 min more at 3200 MT/s")));
  EXPECT_THAT(conclusion({.mts = 2133, .errors = 12}, {.terabytes = 1}), HasSubstr("too short to tell"));
  EXPECT_THAT(conclusion({.mts = 2133, .errors = 12}, {.errors = 9}), HasSubstr("neither is stable"));
  EXPECT_THAT(conclusion({}, {}), HasSubstr("no errors in any run"));
}

TEST(Compare, AStuckCellOrABurstIsOneEvent) {
  EXPECT_THAT(conclusion({.mts = 2133, .errors = 50, .one_cell = true}, {}),
              AllOf(HasSubstr("1 separate event"), HasSubstr("too short")));
  EXPECT_THAT(conclusion({.mts = 2133, .errors = 50, .apart = 0.01}, {}), HasSubstr("1 separate event"));
}

TEST(Compare, SaysWhenSeveralThingsChanged) {
  EXPECT_THAT(conclusion({.mts = 2133, .errors = 12}, {.kernel = "6.12"}),
              HasSubstr("Several things changed at once (RAM speed, kernel)"));
}

TEST(Compare, SinglesOutHosts) {
  const Comparison comparison = compare_runs(
      {run({.host = "a"}), run({.host = "b", .terabytes = 98}), run({.host = "c", .terabytes = 101, .degrees = 73}),
       run({.host = "slow", .terabytes = 70}), run({.host = "hot", .degrees = 95}), run({.errors = 1, .host = "bad"})});
  EXPECT_THAT(comparison.outliers, testing::UnorderedElementsAre(HasSubstr("bad failed"), HasSubstr("slow is slow"),
                                                                 HasSubstr("hot is hot")));
  EXPECT_THAT(comparison.conclusion, HasSubstr("1 of 6 hosts failed: bad"));
}

// Runs the designer's trials on a machine on which `faulty` says which CPU, if any, errs in a trial.
Report diagnose(const std::function<std::optional<int>(const Stage&)>& faulty) {
  const Machine machine = make_machine({.nodes = 2, .threads = 2});
  Analysis analysis;
  analysis.add(
      RunStart{.machine = machine,
               .plan = {.cpus = machine.topology.cpus, .experiment = Experiment{.budget = 1h, .most_workers = 32}}});
  Seconds left = 1h;
  for (int index = 0; const auto trial = next_trial(analysis.report(), catalog(), left); ++index) {
    analysis.add(Trial{.stage = *trial});
    const auto cpu = faulty(*trial);
    for (Seconds time{}; cpu && time < trial->duration; time += 20s) {
      analysis.add(Fault{.step = Step::kResult,
                         .time = (1h - left + time).count(),
                         .stage = index,
                         .finder = Finder{.workload = Kind::kCpu},
                         .cpu = *cpu < 0 ? static_cast<int>(mix(index, static_cast<int>(time.count())) % 16) : *cpu});
    }
    left -= trial->duration;
    analysis.add(Progress{
        .stage = index, .seconds = trial->duration, .work = {{"cpu", {{"zlib", {.bytes = 1}}}}}, .complete = true});
  }
  analysis.add(RunEnd{});
  EXPECT_GE(left, -1ms);
  return analysis.report();
}

TEST(Diagnose, BracketsAWorkerThreshold) {
  for (const int threshold : {2, 13, 32}) {
    const Diagnosis found = diagnose_trials(diagnose(
        [&](const Stage& trial) { return loader_workers(trial) >= threshold ? std::optional(-1) : std::nullopt; }));
    EXPECT_EQ(found.min_failing_workers, threshold);
    EXPECT_EQ(found.max_clean_workers, threshold - 1);
    EXPECT_EQ(found.arms.at("node 1 alone").failed, 0);
  }
}

TEST(Diagnose, SetsACoreAgainstTheOthersAndNotAgainstItsSibling) {
  const Report report = diagnose([](const Stage& trial) {
    return std::ranges::any_of(trial.routes, [](const auto& route) { return contains(route, 3); }) ? std::optional(3)
                                                                                                   : std::nullopt;
  });
  EXPECT_EQ(report.suspects.at(0).cpus, (std::vector{3, 11}));
  EXPECT_EQ(diagnose_trials(report).arms.at("cpu on all but CPU 3,11").failed, 0);
}

TEST(Diagnose, SaysWhatACleanHourRulesOut) {
  const Report report = diagnose([](const Stage&) { return std::nullopt; });
  EXPECT_EQ(report.verdict(), Verdict::kPass);
  EXPECT_THAT(diagnosis_lines(report).at(0), HasSubstr("more often than every 20 min"));
}

}  // namespace
}  // namespace rigcheck
