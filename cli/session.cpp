#include "cli/session.hpp"

#include <fmt/chrono.h>

#include "cli/output.hpp"
#include "common/text.hpp"
#include "reports/analysis/diagnosis.hpp"
#include "reports/analysis/wrong_instructions.hpp"
#include "reports/render/html.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"
#include "reports/stored/stored_run.hpp"
#include "stress/gpu/survey.hpp"

namespace rigcheck {
namespace {

std::optional<std::vector<int>> parse_gpus(std::string_view text, bool& required) {
  required = lower(text) == "all";
  if (required) {
    return {};
  }
  return lower(text) == "none" ? std::vector<int>{} : parse_id_list(text);
}

}  // namespace

void add_out_option(CLI::App& command, std::string& out) {
  command.add_option("--out", out, "The run's folder; %h is the host name (default: rigcheck-runs/TIME-PROFILE)")
      ->type_name("DIR");
}

void add_load_options(CLI::App& command, Request& request) {
  add_parsed(command, "--memory", "4GiB|80%", "Memory to test; a percentage is of what is available",
             request.overrides.memory_size, parse_memory_size);
  add_parsed(command, "--workers", "N", "Loader processes", request.overrides.loader_workers,
             [](std::string_view text) { return static_cast<int>(parse_integer(text, 1, kMostWorkers)); });
  add_parsed(command, "--cpus", "0-7", "CPUs to use (default: all that are allowed)", request.selection.cpus,
             parse_id_list);
  add_parsed(command, "--gpus", "all|none|0,1", "GPUs to use, by CUDA's numbers", request.selection.gpus,
             [&request](std::string_view text) { return parse_gpus(text, request.selection.gpu_required); });
  add_parsed(command, "--dataset", "DIR", "Images for the loader (default: generated ones)", request.overrides.dataset,
             dataset_folder);
  add_parsed(command, "--seed", "N", "Repeat another run's data", request.seed,
             [](std::string_view text) { return parse_integer(text, 0, UINT64_MAX); });
  add_out_option(command, request.out);
  command.add_flag("--ignore-temperature", request.options.ignore_temperature,
                   "Go on when a DIMM, disk or GPU stays at its critical temperature");
  command.add_flag("--serials", request.serials, "Include the DIMMs' serial numbers, for a warranty claim");
  command.add_flag("-q,--quiet", request.quiet, "Show no progress");
}

Machine this_machine(bool with_gpus, bool serials) {
  Machine machine = probe_machine(SystemRoot::from_environment(), Hwloc::this_machine().topology(),
                                  with_gpus ? survey_gpus() : GpuSurvey{});
  if (!serials) {
    machine.firmware.forget_serials();
  }
  return machine;
}

RunStart start_now(Machine machine) {
  return {.version = RIGCHECK_VERSION, .time = unix_now(), .machine = std::move(machine)};
}

Folder create_run_folder(std::string out, const RunStart& start) {
  const std::string& host = start.machine.identity.host;
  if (!out.empty()) {
    for (auto at = out.find("%h"); at != std::string::npos; at = out.find("%h", at + host.size())) {
      out.replace(at, 2, host);
    }
    return Folder::create(out);
  }
  const auto seconds = static_cast<time_t>(start.time);
  tm local{};
  const std::string name =
      fmt::format("rigcheck-runs/{:%Y%m%d-%H%M%S}-{}", *localtime_r(&seconds, &local), start.plan.profile);
  Path folder = name;
  std::error_code unreadable;
  for (int repeat = 2; std::filesystem::exists(folder, unreadable); ++repeat) {
    folder = fmt::format("{}-{}", name, repeat);
  }
  return Folder::create(folder);
}

void write_reports(const Folder& folder, const Report& report) {
  folder.replace("report.json", report_json(report));
  folder.replace("report.html", report_html(report));
  if (const std::string profile = failing_programs_profile(report); !profile.empty()) {
    folder.replace(kFailingProgramsFile, profile);
  }
  if (const auto trial = diagnose_trials(report).smallest_failing) {
    folder.replace("reproduce.yaml", report.start.plan.stages[*trial].profile);
  }
}

namespace {

// Writes the reports, prints one, and gives the exit status.
int deliver(Report report, const Folder& folder, bool json) {
  try {
    write_reports(folder, report);
  } catch (const Obstacle& obstacle) {
    report.shortfalls.emplace_back(obstacle.what());
  }
  try {
    if (json) {
      print(report_json(report));
    } else {
      print_text(fmt::format("{}\nFull report: {}\n", report_text(report),
                             printable((folder.name() / "report.html").string())));
    }
  } catch (const Obstacle& obstacle) {  // the verdict stands, because the folder has it
    complain(fmt::format("{}; the report is in {}", obstacle.what(), folder.name().string()));
  }
  return static_cast<int>(report.verdict());
}

}  // namespace

int conduct(const RunStart& start, Fd journal, Request request, bool json) {
  const Path& folder = request.options.folder.name();
  for (const Path& unfinished : unfinished_runs_beside(folder, SystemRoot::from_environment())) {
    complain(fmt::format("an earlier run here never ended; see what became of it with `rigcheck report {}`",
                         unfinished.string()));
  }
  LiveView view;
  if (!request.quiet) {
    request.options.show_progress = [&](const Analysis& analysis, const Progress& progress) {
      view.show(analysis, progress);
    };
  }
  request.options.report_after_crash = [&] {
    deliver(open_run(request.options.folder.at("."), SystemRoot::from_environment()).report(), request.options.folder,
            json);
  };
  Report report = run_plan(start, std::move(journal), request.options);
  view.clear();
  return deliver(std::move(report), request.options.folder, json);
}

}  // namespace rigcheck
