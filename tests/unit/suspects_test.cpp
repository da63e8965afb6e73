// Seeded, simulated runs with one kind of fault each and stray errors mixed in. RIGCHECK_TOPOLOGIES may name a folder
// of hwloc XML files to use in place of the made-up machines.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/text.hpp"
#include "reports/analysis/analysis.hpp"
#include "reports/analysis/evidence.hpp"
#include "tests/fakes/machines.hpp"
#include "tests/fakes/rig.hpp"

namespace rigcheck {
namespace {

using testing::HasSubstr;

constexpr auto kProfile = R"(stages:
  - {duration: 20m, workloads: {memory: {size: 25%}, cpu: , loader: {workers: 4}, gpu: }}
  - {duration: 20m, workloads: {memory: {size: 25%}, cpu: , loader: {workers: 8}, gpu: }}
  - {duration: 10m, workloads: {memory: {size: 25%}, cpu: , loader: {workers: 32}, gpu: }}
  - {duration: 10m, shape: pulses, workloads: {memory: {size: 25%}, cpu: , loader: {workers: 4}, gpu: }})";

const std::vector<RunStart>& starts() {
  static const std::vector<RunStart> all = [] {
    std::vector machines{make_machine({.cores = 8, .threads = 2}),
                         make_machine({.nodes = 2, .cores = 16, .threads = 2}), make_machine({.nodes = 4, .cores = 6})};
    if (const std::string folder = environment("RIGCHECK_TOPOLOGIES"); !folder.empty()) {
      machines.clear();
      for (const auto& file : std::filesystem::directory_iterator(folder)) {
        if (file.path().extension() == ".xml") {
          machines.push_back({.topology = Hwloc::from_xml(file).topology(),
                              .memory = {.total_bytes = 24_GiB, .available_bytes = 24_GiB}});
        }
      }
    }
    std::vector<RunStart> made;
    for (Machine& machine : machines) {
      machine.gpu.gpus = {{.id = {0, "a", "0000:01:00.0"}}, {.id = {1, "b", "0000:02:00.0"}}};
      made.push_back({.machine = machine, .plan = plan_for(kProfile, machine)});
    }
    return made;
  }();
  return all;
}

// A run that warms up and cools down by turns, whose errors are drawn from where its workers really were.
class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : random(seed), start(starts()[seed % starts().size()]) {}

  static double temperature(double time) { return 70 + (15 * std::sin(time / 100)); }
  [[nodiscard]] const Cpu& cpu(const std::optional<int>& id) const {
    return *start.machine.topology.cpu(id.value_or(0));
  }

  Fault any(Kind kind) {
    Fault fault{.time = random.between(0, 3600), .stage = 0, .workload = kind};
    for (fault.stage_time = Seconds(fault.time); fault.stage_time >= start.plan.stages[*fault.stage].duration;
         ++*fault.stage) {
      fault.stage_time -= start.plan.stages[*fault.stage].duration;
    }
    const Stage& stage = start.plan.stages[*fault.stage];
    do {
      fault.worker = random.below(stage.tasks.size());
    } while (stage.tasks[*fault.worker].kind != kind);
    const Task& task = stage.tasks[*fault.worker];
    if (!gate_at(stage.shape, fault.stage_time).open) {
      return any(kind);
    }
    fault.gpu = task.gpu;
    if (kind != Kind::kGpu) {
      fault.cpu = stage.cpu_at(task, fault.stage_time);
      fault.numa_node = cpu(fault.cpu).numa_node;
    }
    if (kind == Kind::kMemory) {
      fault.numa_node =
          task.memory_nodes.empty() ? fault.numa_node : task.memory_nodes[random.below(task.memory_nodes.size())];
      fault.writer_cpu = stage.cpu_at(task, std::max<Seconds>(fault.stage_time - 1s, 0s));
      fault.virtual_address = fault.physical_address = Hex{8 * random.below(1_GiB)};
      fault.expected = Hex{random()};
      fault.actual = fault.reread = Hex{fault.expected->value ^ (1ULL << random.below(64))};
    }
    fault.kind = kind == Kind::kLoader ? FaultKind::kCrash : FaultKind::kMiscompare;
    return fault;
  }

  Fault any_on_host() { return any(static_cast<Kind>(random.below(3))); }

  // Draws errors until `shape` has accepted from 8 to 40.
  Report run(const std::function<Fault()>& draw, const std::function<bool(Fault&)>& shape, std::size_t count = 0) {
    std::vector<Fault> faults;
    const std::size_t strays = count == 0 ? random.below(3) : 0;
    for (count = count == 0 ? 8 + random.below(33) : count; faults.size() < count;) {
      if (Fault fault = draw(); shape(fault)) {
        faults.push_back(fault);
      }
    }
    std::generate_n(std::back_inserter(faults), strays, [&] { return any(static_cast<Kind>(random.below(4))); });
    std::ranges::sort(faults, {}, &Fault::time);
    Analysis analysis;
    analysis.add(start);
    for (int time = 0; time < 3600; time += 10) {
      analysis.add(Reading{.time = 1.0 * time, .values = {{"cpu_temperature_c", temperature(time)}}});
    }
    Progress progress{.stage = -1, .complete = true};
    for (const Stage& stage : start.plan.stages) {
      progress = {.time = progress.time + stage.duration.count(),
                  .stage = progress.stage + 1,
                  .seconds = stage.duration,
                  .complete = true};
      analysis.add(progress);
    }
    std::ranges::for_each(faults, [&](const Fault& fault) { analysis.add(fault); });
    return analysis.report();
  }

  Random random;
  const RunStart& start;
};

struct Outcome {
  Suspect first;
  bool right_part;
  bool right_pattern;
};

Outcome simulate(const std::string& pattern, Simulation& sim) {
  const Fault seat = sim.any(Kind::kMemory);
  const auto memory = [&] { return sim.any(Kind::kMemory); };
  const auto host = [&] { return sim.any_on_host(); };
  const auto gpu = [&] { return sim.any(Kind::kGpu); };
  const auto on_node = [&](const Fault& fault) { return fault.numa_node == seat.numa_node; };
  const auto at = [&](Fault& fault, Bytes spread) {
    fault.physical_address =
        Hex{round_down(seat.physical_address.value_or(Hex{}).value, spread) + (8 * sim.random.below(spread / 8))};
    return on_node(fault);
  };
  struct Case {
    const char* component;
    std::function<Fault()> draw;
    std::function<bool(Fault&)> shape;
  };
  const std::map<std::string, Case> cases{
      {"cell", {"ram", memory, [&](Fault& fault) { return at(fault, 8); }}},
      {"row", {"ram", memory, [&](Fault& fault) { return at(fault, 8_KiB); }}},
      {"bit-lane",
       {"ram", memory,
        [&](Fault& fault) {
          return (fault.actual = fault.reread = Hex{fault.expected.value_or(Hex{}).value ^ 512U}).has_value();
        }}},
      {"transient", {"ram", memory, [&](Fault& fault) { return (fault.reread = fault.expected).has_value(); }}},
      {"node", {"ram", memory, on_node}},
      {"core", {"cpu", host, [&](Fault& fault) { return sim.cpu(fault.cpu).core == sim.cpu(seat.cpu).core; }}},
      {"gpu", {"gpu", gpu, [&](Fault& fault) { return fault.gpu.value_or(GpuId{}).index == 1; }}},
      {"link",
       {"pcie", gpu,
        [&](Fault& fault) { return !(fault.step = "to the card").empty() && fault.gpu.value_or(GpuId{}).index == 1; }}},
      {"hot", {"thermal", host, [&](Fault& fault) { return Simulation::temperature(fault.time) > 82; }}},
      {"edges",
       {"power", host,
        [&](Fault& fault) {
          return !gate_at(sim.start.plan.stages[fault.stage.value_or(0)].shape, fault.stage_time - 4ms).open;
        }}},
      {"workers", {"ram", host, [&](Fault& fault) { return fault.stage == 2; }}},
  };
  const Case& chosen = cases.at(pattern);
  const Suspect first = sim.run(chosen.draw, chosen.shape).suspects.at(0);
  const bool one_node = node_shares({.start = sim.start, .stages = {{.seconds = 1s}}}).size() < 2;
  const bool right_part = first.component == chosen.component &&
                          (pattern != "core" || contains(first.cpus, seat.cpu)) &&
                          (!first.gpu || first.gpu->index == 1) &&
                          (first.pattern != "node" || (pattern == "node" && first.numa_node == seat.numa_node));
  return {first, right_part, right_part && (first.pattern == pattern || (pattern == "node" && one_node))};
}

class EveryPattern : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Suspects, EveryPattern,
                         testing::Values("cell", "row", "bit-lane", "transient", "node", "core", "gpu", "link", "hot",
                                         "edges", "workers"));

TEST_P(EveryPattern, IsTheFirstSuspectAndNoWrongOneIsSure) {
  constexpr int kRuns = 200;
  int right = 0;
  int sure_and_wrong = 0;
  std::string misses;
  for (int seed = 0; seed < kRuns; ++seed) {
    Simulation simulation(seed);
    const Outcome outcome = simulate(GetParam(), simulation);
    right += outcome.right_pattern ? 1 : 0;
    sure_and_wrong += !outcome.right_part && outcome.first.confidence == Confidence::kHigh ? 1 : 0;
    misses += outcome.right_pattern ? "" : fmt::format(" {}:{}", seed, outcome.first.pattern);
  }
  fmt::print("{}: right in {} of {}, sure and wrong in {}\n", GetParam(), right, kRuns, sure_and_wrong);
  EXPECT_GE(right, 0.95 * kRuns) << misses;
  EXPECT_LT(sure_and_wrong, 0.01 * kRuns) << misses;
}

TEST(Suspects, OneErrorIsNeverSure) {
  for (int seed = 0; seed < 40; ++seed) {
    Simulation sim(seed);
    const Report report = sim.run([&] { return sim.any(static_cast<Kind>(seed % 4)); }, [](Fault&) { return true; }, 1);
    EXPECT_EQ(report.suspects.at(0).confidence, Confidence::kLow);
  }
}

Report with_dimms(const std::vector<Fault>& faults) {
  Machine machine = make_machine({.nodes = 2});
  for (const char* slot : {"P1-DIMMA1", "P1-DIMMB1", "P2-DIMMA1", "P2-DIMMB1"}) {
    machine.firmware.dimms.push_back(
        {.locator = slot, .socket = std::string(1, slot[1]), .running_mts = 2133, .rated_mts = 3200});
  }
  Analysis analysis;
  analysis.add(
      RunStart{.machine = machine, .plan = plan_for("stages: [{duration: 1m, workloads: {memory: }}]", machine)});
  std::ranges::for_each(faults, [&](const Fault& fault) { analysis.add(fault); });
  return analysis.report();
}

TEST(Suspects, ACellGetsCandidatesASwapTestAndAStopgapButNoGuessedDimm) {
  std::vector<Fault> faults;
  for (const int cpu : {4, 5, 6}) {
    faults.push_back({.time = 1.0 * cpu,
                      .workload = Kind::kMemory,
                      .cpu = cpu,
                      .numa_node = 1,
                      .virtual_address = Hex{8},
                      .physical_address = Hex{0x60000018}});
  }
  const Suspect suspect = with_dimms(faults).suspects.at(0);
  EXPECT_EQ(suspect.summary, "RAM on node 1, the same cell 3 times, from 3 cores");
  EXPECT_EQ(suspect.dimm, std::nullopt);
  EXPECT_THAT(join(suspect.evidence), HasSubstr("runs at 2133 MT/s and is rated 3200"));
  EXPECT_THAT(join(suspect.next_steps),
              testing::AllOf(HasSubstr("one of P2-DIMMA1, P2-DIMMB1"), HasSubstr("memmap=4K$0x60000000")));
}

TEST(Suspects, ErrorsThatAPortCountsAreOnTheLinkOfItsDevice) {
  Machine machine = make_machine({});
  machine.pcie = {{.address = "0000:00:01.0"}, {.address = "0000:01:00.0", .port = "0000:00:01.0"}};
  Analysis analysis;
  analysis.add(RunStart{.machine = machine});
  for (const PcieLink& end : machine.pcie) {
    analysis.add(Fault{.kind = FaultKind::kPcie, .device = end.address});
  }
  const auto suspects = analysis.report().suspects;
  ASSERT_EQ(suspects.size(), 1);
  EXPECT_EQ(suspects[0].device, "0000:01:00.0");
}

TEST(Suspects, EdacNamesADimm) {
  EXPECT_EQ(
      with_dimms({{.kind = FaultKind::kEcc, .component = "ram", .dimm = "CPU_SrcID#1_Chan#0"}}).suspects.at(0).dimm,
      "CPU_SrcID#1_Chan#0");
}

}  // namespace
}  // namespace rigcheck
