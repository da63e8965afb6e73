// Seeded, simulated runs with one kind of fault each and stray errors mixed in. RIGCHECK_TOPOLOGIES may name a folder
// of hwloc XML files to use in place of the made-up machines.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "common/text.hpp"
#include "reports/analysis/analysis.hpp"
#include "reports/analysis/comparison.hpp"
#include "reports/analysis/suspects.hpp"
#include "reports/analysis/work_shares.hpp"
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
      machine.gpu.gpus = {};
      for (int index = 0; index < (made.size() % 2 == 0 ? 2 : 8); ++index) {
        machine.gpu.gpus.push_back({.id = {index, std::to_string(index), fmt::format("0000:0{}:00.0", index + 1)}});
      }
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
    Fault fault{.time = random.between(0, 3600), .stage = 0, .finder = Finder{.workload = kind}};
    for (fault.stage_time = Seconds(fault.time); fault.stage_time >= start.plan.stages[*fault.stage].duration;
         ++*fault.stage) {
      fault.stage_time -= start.plan.stages[*fault.stage].duration;
    }
    const Stage& stage = start.plan.stages[*fault.stage];
    do {
      fault.finder->worker = static_cast<int>(random.below(stage.tasks.size()));
    } while (stage.tasks[fault.finder->worker].kind != kind);
    const Task& task = stage.tasks[fault.finder->worker];
    if (!gate_at(stage.shape, fault.stage_time).open) {
      return any(kind);
    }
    if (task.gpu) {
      fault.place = GpuPlace{*task.gpu};
    } else {
      fault.cpu = stage.cpu_at(task, fault.stage_time);
      fault.numa_node = cpu(fault.cpu).numa_node;
    }
    if (kind == Kind::kMemory) {
      fault.numa_node =
          task.memory_nodes.empty() ? fault.numa_node : task.memory_nodes[random.below(task.memory_nodes.size())];
      fault.writer_cpu = stage.cpu_at(task, std::max<Seconds>(fault.stage_time - 1s, 0s));
      flip(fault, {8 * random.below(1_GiB)}, random.below(64));
    } else if (kind == Kind::kCpu) {
      fault.step = Step::kResult;
    } else if (kind == Kind::kLoader) {
      fault.kind = FaultKind::kCrash;
      fault.crash.emplace();
    }
    return fault;
  }

  void flip(Fault& fault, Hex address, std::uint64_t bit) {
    const Hex right{random()};
    const Hex wrong{right.value ^ (1ULL << bit)};
    fault.place = HostPlace{address, address};
    fault.value = {.expected = right, .actual = wrong, .reread = wrong};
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
    return analyse(faults);
  }

  [[nodiscard]] Report analyse(std::vector<Fault> faults) const {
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
    fault.place_as<HostPlace>().physical_address =
        Hex{round_down(seat.physical_address().value_or(Hex{}).value, spread) + (8 * sim.random.below(spread / 8))};
    return on_node(fault);
  };
  struct Case {
    Component component;
    std::function<Fault()> draw;
    std::function<bool(Fault&)> shape;
  };
  using enum Component;
  const std::map<std::string, Case> cases{
      {"cell", {kRam, memory, [&](Fault& fault) { return at(fault, 8); }}},
      {"row", {kRam, memory, [&](Fault& fault) { return at(fault, 8_KiB); }}},
      {"bit-lane",
       {kRam, memory,
        [&](Fault& fault) {
          sim.flip(fault, *fault.physical_address(), 9);
          return true;
        }}},
      {"transient",
       {kRam, memory, [&](Fault& fault) { return (fault.value->reread = fault.value->expected).has_value(); }}},
      {"node", {kRam, memory, on_node}},
      {"core", {kCpu, host, [&](Fault& fault) { return sim.cpu(fault.cpu).core == sim.cpu(seat.cpu).core; }}},
      {"gpu", {kGpu, gpu, [&](Fault& fault) { return fault.gpu()->index == 1; }}},
      {"link",
       {kPcie, gpu,
        [&](Fault& fault) {
          fault.step = Step::kToCard;
          return fault.gpu()->index == 1;
        }}},
      {"hot", {kThermal, host, [&](Fault& fault) { return Simulation::temperature(fault.time) > 82; }}},
      {"edges",
       {kPower, host,
        [&](Fault& fault) {
          return !gate_at(sim.start.plan.stages[fault.stage.value_or(0)].shape, fault.stage_time - 4ms).open;
        }}},
      {"workers", {kRam, host, [&](Fault& fault) { return fault.stage == 2; }}},
  };
  const Case& chosen = cases.at(pattern);
  const Suspect first = sim.run(chosen.draw, chosen.shape).suspects.at(0);
  const bool one_node = node_shares({.start = sim.start, .stages = {{.seconds = 1s}}}).size() < 2;
  const bool right_part =
      first.component == chosen.component && (pattern != "core" || contains(first.cpus, seat.cpu)) &&
      (!first.gpu || first.gpu->index == 1) &&
      (first.pattern != FaultPattern::kNode || (pattern == "node" && first.numa_node == seat.numa_node));
  return {first, right_part, right_part && (name_of(first.pattern) == pattern || (pattern == "node" && one_node))};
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
    misses += outcome.right_pattern ? "" : fmt::format(" {}:{}", seed, name_of(outcome.first.pattern));
  }
  fmt::print("{}: right in {} of {}, sure and wrong in {}\n", GetParam(), right, kRuns, sure_and_wrong);
  EXPECT_GE(right, 0.95 * kRuns) << misses;
  EXPECT_LT(sure_and_wrong, 0.01 * kRuns) << misses;
}

// One piece of damage in a stage of 32 loader workers, which 8 to 40 of them come upon over the next minutes.
std::vector<Fault> spread(Simulation& sim, const std::function<void(Fault& copy, bool first)>& shape) {
  std::vector<Fault> faults;
  for (const std::size_t count = 8 + sim.random.below(33); faults.size() < count;) {
    if (Fault fault = sim.any(Kind::kLoader); fault.stage == 2) {
      fault.kind = FaultKind::kMiscompare;
      fault.crash.reset();
      shape(fault, faults.empty());
      faults.push_back(fault);
    }
  }
  return faults;
}

TEST(Suspects, DamageThatSpreadsIsOneEventInRamAndAccusesNoCore) {
  for (int seed = 0; seed < 60; ++seed) {
    Simulation sim(seed);
    const auto inherited_page = [&](Fault& copy, bool /*first*/) {
      sim.flip(copy, {kPageSize * sim.random.below(1_MiB)}, 7);  // each worker's copy has its own address
      copy.writer_cpu = 0;
      copy.origin = {Origin::Type::kInherited, 1};
    };
    const auto cached_file = [&](Fault& copy, bool first) {
      copy.step = first ? Step::kPageCache : Step::kRead;
      copy.origin = {Origin::Type::kFile, 1};
    };
    const auto library = [&](Fault& copy, bool first) {
      copy.step = first ? Step::kCode : Step::kDecode;
      if (first) {
        sim.flip(copy, {kPageSize}, 7);
        copy.origin = {Origin::Type::kCode, 1};
      }
    };
    for (const auto& faults : {spread(sim, inherited_page), spread(sim, cached_file), spread(sim, library)}) {
      const Report report = sim.analyse(faults);
      ASSERT_EQ(report.suspects.size(), 1) << seed;
      const Suspect& suspect = report.suspects[0];
      ASSERT_EQ(std::tuple(suspect.component, suspect.confidence, suspect.events, report.event_count,
                           summarise(report).events),
                std::tuple(Component::kRam, Confidence::kLow, 1, 1, 1))
          << seed;
    }
  }
}

TEST(Suspects, ABadSenderIsNamedAndNotThoseWhoReceiveFromIt) {
  for (int seed = 1; seed < 120; seed += 3) {  // the machine with eight cards
    Simulation sim(seed);
    const GpuId sender = sim.start.machine.gpu.gpus.at(sim.random.below(sim.start.machine.gpu.gpus.size())).id;
    const Report of_card = sim.run([&] { return sim.any(Kind::kGpu); },
                                   [&](Fault& fault) {
                                     fault.place_as<GpuPlace>().sender = sender;
                                     return fault.gpu() != sender;
                                   },
                                   20);
    ASSERT_EQ(of_card.suspects.size(), 1) << seed;
    EXPECT_EQ(of_card.suspects[0].gpu, sim.start.machine.gpu.gpus.size() > 2 ? std::optional(sender) : std::nullopt)
        << seed;

    const int core = sim.cpu(sim.any(Kind::kLoader).cpu).core;
    const Report of_core = sim.run(
        [&] { return sim.any(Kind::kLoader); },
        [&](Fault& fault) {
          const Task& consumer = sim.start.plan.stages[*fault.stage].tasks[family_of(fault, sim.start.plan).second];
          fault.kind = FaultKind::kMiscompare;
          fault.crash.reset();
          sim.flip(fault, {8 * sim.random.below(1_GiB)}, sim.random.below(64));
          fault.writer_cpu =
              std::exchange(fault.cpu, sim.start.plan.stages[*fault.stage].cpu_at(consumer, fault.stage_time));
          return sim.cpu(fault.writer_cpu).core == core;
        },
        20);
    EXPECT_EQ(of_core.suspects.at(0).cpus, cpus_of(of_core, core)) << seed;
  }
}

TEST(Suspects, WhenEveryPairOfCardsFailsNoCardIsNamed) {
  Simulation sim(1);
  const Report report =
      sim.run([&] { return sim.any(Kind::kGpu); },
              [&](Fault& fault) {
                const auto& gpus = sim.start.machine.gpu.gpus;
                return fault.gpu() != (fault.place_as<GpuPlace>().sender = gpus[sim.random.below(gpus.size())].id);
              },
              60);
  ASSERT_EQ(report.suspects.size(), 1);
  EXPECT_EQ(report.suspects[0].gpu, std::nullopt);
}

TEST(Suspects, OneWorkersBadMemoryDoesNotConvictTheCoreThatItStaysOn) {
  for (int seed = 0; seed < 40; ++seed) {
    Simulation sim(seed);
    Fault fault = sim.any(Kind::kMemory);
    fault.writer_cpu = fault.cpu;
    fault.stage_time = 0s;
    std::vector<Fault> faults;
    for (int count = 0; count < 49; ++count, fault.time += 0.1, fault.stage_time += 100ms) {
      sim.flip(fault, {8 * sim.random.below(1_GiB)}, sim.random.below(64));
      faults.push_back(fault);
    }
    const Suspect first = sim.analyse(faults).suspects.at(0);
    EXPECT_EQ(std::pair(first.component, first.confidence), std::pair(Component::kRam, Confidence::kLow)) << seed;
  }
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
                      .finder = Finder{},
                      .cpu = cpu,
                      .numa_node = 1,
                      .place = HostPlace{Hex{8}, Hex{0x60000018}}});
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
    analysis.add(Fault{.kind = FaultKind::kPcie, .place = PciPlace{end.address}});
  }
  const auto suspects = analysis.report().suspects;
  ASSERT_EQ(suspects.size(), 1);
  EXPECT_EQ(suspects[0].device, "0000:01:00.0");
}

Suspect named_by_edac(const char* label) {
  return with_dimms({{.kind = FaultKind::kEcc, .place = HostPlace{.dimm = label}, .component = Component::kRam}})
      .suspects.at(0);
}

TEST(Suspects, EdacNamesADimmOnlyIfItsLabelIsASlot) {
  EXPECT_EQ(named_by_edac("P2-DIMMA1").dimm, "P2-DIMMA1");
  const Suspect suspect = named_by_edac("CPU_SrcID#1_MC#0_Chan#0_DIMM#0");
  EXPECT_EQ(suspect.dimm, std::nullopt);
  EXPECT_THAT(suspect.candidate_dimms, testing::ElementsAre("P2-DIMMA1", "P2-DIMMB1"));
}

}  // namespace
}  // namespace rigcheck
