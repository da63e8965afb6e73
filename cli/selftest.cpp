#include <algorithm>
#include <map>
#include <set>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/session.hpp"
#include "common/json.hpp"
#include "common/text.hpp"
#include "configs/profile_loader.hpp"
#include "reports/render/wording.hpp"
#include "stress/catalog.hpp"

namespace rigcheck {
namespace {

constexpr auto kProfile = R"(stages:
  - {duration: 500ms, workloads: {memory: {size: 20M, workers: 1, methods: all}}}
  - {duration: 1s, workloads: {cpu: {kernels: all, workers: 2}}}
  - {duration: 3s, workloads: {loader: {workers: 2, batch_size: 8, sample_list: 1M}, gpu: {vram: 10%}}}
)";

// Its journal is in memory and has no name, so no planted fault can ever be read as a run's.
Report run_with_planted_faults() {
  RunStart start = start_now(this_machine(true));
  start.plan = make_plan(parse_profile({.file = "selftest", .text = kProfile}, catalog()), start.machine, {}, catalog(),
                         std::random_device()());
  for (Stage& stage : start.plan.stages) {
    stage.settings.plant_faults = true;
  }
  return run_plan(start, memory_file("rigcheck-selftest", 0), {.folder = std::filesystem::temp_directory_path()});
}

int selftest(bool json) {
  const Report report = run_with_planted_faults();
  std::map<std::string, std::string> caught;
  for (const Fault& fault : report.errors) {
    const auto& gpu = fault.workload
                          ? report.start.plan.stages.at(fault.stage.value_or(0)).tasks.at(fault.worker.value_or(0)).gpu
                          : std::nullopt;
    caught.try_emplace(fault.workload ? test_name(*fault.workload, gpu, fault.test) : "", fault.step);
  }
  Json tests = Json::array();
  std::string text;
  std::set<std::string> seen;
  bool sound = report.shortfalls.empty();
  for (const Stage& stage : report.start.plan.stages) {
    for (const Task& task : stage.tasks) {
      for (const std::string& test : task.tests) {
        const std::string name = test_name(task.kind, task.gpu, test);
        if (seen.insert(name).second && std::ranges::count(report.not_tested, name, &NotTested::what) == 0) {
          sound = sound && caught.contains(name);
          tests.push_back({{"test", name}, {"caught", caught.contains(name)}});
          text += fmt::format("  {:<20}{}\n", name,
                              caught.contains(name) ? fmt::format("planted fault caught, at step '{}'", caught[name])
                                                    : "planted fault MISSED");
        }
      }
    }
  }
  for (const NotTested& item : report.not_tested) {
    text += seen.contains(item.what) || item.what == "gpu"
                ? fmt::format("  {:<20}not tested: {}\n", item.what, printable(item.why))
                : "";
  }
  for (const std::string& shortfall : report.shortfalls) {
    text += fmt::format("  {}\n", printable(shortfall));
  }
  if (json) {
    print(to_text({{"selftest", sound ? "ok" : "incomplete"},
                   {"tests", tests},
                   {"not_tested", report.not_tested},
                   {"shortfalls", report.shortfalls}},
                  2));
  } else {
    print_text(fmt::format("Self-test: {}. These faults were planted, and say nothing about this machine.\n\n{}",
                           sound ? "every detector works" : "not every detector was shown to work", text));
  }
  return sound ? 0 : static_cast<int>(Verdict::kInconclusive);
}

}  // namespace

Action define_selftest(CLI::App& /*command*/) { return selftest; }

}  // namespace rigcheck
