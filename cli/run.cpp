#include <fmt/chrono.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <random>

#include "cli/commands.hpp"
#include "cli/machine.hpp"
#include "cli/output.hpp"
#include "common/errors.hpp"
#include "common/text.hpp"
#include "configs/profile_loader.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"
#include "stress/catalog.hpp"
#include "stress/scheduler/scheduler.hpp"

namespace rigcheck {
namespace {

struct Request {
  std::string profile = "quick";
  Overrides overrides;
  Selection selection;
  std::uint64_t seed = std::random_device()();
  std::string out;
  bool stop_on_error = false;
};

template <class Target, class Parser>
void add_parsed(CLI::App& command, const std::string& name, const char* form, const char* help, Target& target,
                Parser parser) {
  const auto store = [&target, name, parser](const std::string& text) {
    try {
      target = parser(text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
  };
  command.add_option_function<std::string>(name, store, help)->type_name(form);
}

std::vector<Kind> parse_kinds(std::string_view text) {
  std::vector<Kind> kinds;
  for (const std::string_view name : split(text, ',')) {
    const auto kind = from_name<Kind>(lower(trim(name)));
    if (!kind) {
      throw InputError(fmt::format("expected a list of {}; got {}", fmt::join(names(Kind{}), ", "), quote(name)));
    }
    kinds.push_back(*kind);
  }
  return kinds;
}

std::optional<std::vector<int>> parse_gpus(std::string_view text) {
  if (lower(text) == "all") {
    return {};
  }
  return lower(text) == "none" ? std::vector<int>{} : parse_id_list(text);
}

Path run_folder(std::string out, const RunStart& start) {
  if (!out.empty()) {
    for (auto at = out.find("%h"); at != std::string::npos; at = out.find("%h", at + start.machine.host.size())) {
      out.replace(at, 2, start.machine.host);
    }
    return out;
  }
  const std::string name = fmt::format("rigcheck-runs/{:%Y%m%d-%H%M%S}-{}",
                                       fmt::localtime(static_cast<time_t>(start.time)), start.plan.profile);
  Path folder = name;
  std::error_code unreadable;
  for (int repeat = 2; std::filesystem::exists(folder, unreadable); ++repeat) {
    folder = fmt::format("{}-{}", name, repeat);
  }
  return folder;
}

int run(const Request& request, bool json) {
  const Profile profile =
      apply_overrides(parse_profile(find_profile(request.profile), catalog()), request.overrides, catalog());
  const bool with_gpus = profile.uses(Kind::kGpu) && request.selection.gpus != std::vector<int>{};
  RunStart start{.version = RIGCHECK_VERSION, .time = unix_now(), .machine = this_machine(with_gpus)};
  start.plan = make_plan(profile, start.machine, request.selection, catalog(), request.seed);

  const Path folder = run_folder(request.out, start);
  ProgressLine line;
  Report report = run_plan(start, {.folder = folder,
                                   .stop_on_error = request.stop_on_error,
                                   .show_progress = [&](const Progress& progress, std::uint64_t errors) {
                                     line.show(start.plan, progress, errors);
                                   }});
  line.clear();
  try {
    const std::string document = report_json(report);
    write_new_file(folder / "report.json", std::as_bytes(std::span(document)));
  } catch (const Obstacle& obstacle) {
    report.shortfalls.emplace_back(obstacle.what());
  }
  try {
    print(json ? report_json(report)
               : fmt::format("{}\nRun folder: {}\n", report_text(report), printable(folder.string())));
  } catch (const Obstacle& obstacle) {  // the verdict stands, because the folder has it
    complain(fmt::format("{}; the report is in {}", obstacle.what(), folder.string()));
  }
  return static_cast<int>(report.verdict());
}

}  // namespace

Action define_run(CLI::App& command) {
  const auto request = std::make_shared<Request>();
  Overrides& overrides = request->overrides;
  command.add_option("profile", request->profile, "A built-in name or a YAML file (default: quick, about a minute)")
      ->type_name("PROFILE");
  add_parsed(command, "--duration", "10m", "Scale the stages to this total", overrides.duration, parse_duration);
  add_parsed(command, "--only", "memory,cpu,loader,gpu", "Run just these, together and flat out, with default settings",
             overrides.only, parse_kinds);
  add_parsed(command, "--memory", "4GiB|80%", "Memory to test; a percentage is of what is available",
             overrides.memory_size, parse_memory_size);
  add_parsed(command, "--workers", "N", "Loader processes", overrides.loader_workers,
             [](std::string_view text) { return static_cast<int>(parse_integer(text, 1, kMostWorkers)); });
  add_parsed(command, "--cpus", "0-7", "CPUs to use (default: all that are allowed)", request->selection.cpus,
             parse_id_list);
  add_parsed(command, "--gpus", "all|none|0,1", "GPUs to use, by CUDA's numbers", request->selection.gpus, parse_gpus);
  add_parsed(command, "--dataset", "DIR", "Images for the loader (default: generated ones)", overrides.dataset,
             dataset_folder);
  add_parsed(command, "--seed", "N", "Repeat another run's data", request->seed,
             [](std::string_view text) { return parse_integer(text, 0, UINT64_MAX); });
  command.add_flag("--stop-on-error", request->stop_on_error, "End the run at the first error");
  command
      .add_option("--out", request->out, "The run's folder; %h is the host name (default: rigcheck-runs/TIME-PROFILE)")
      ->type_name("DIR");
  return [request](bool json) { return run(*request, json); };
}

}  // namespace rigcheck
