// What the commands that load or watch the machine share.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <random>

#include "common/errors.hpp"
#include "stress/scheduler/scheduler.hpp"

namespace rigcheck {

template <class Target, class Parser>
CLI::Option* add_parsed(CLI::App& command, const std::string& name, const std::string& form, const char* help,
                        Target& target, Parser parser) {
  const auto store = [&target, name, parser](const std::string& text) {
    try {
      target = parser(text);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
  };
  return command.add_option_function<std::string>(name, store, help)->type_name(form);
}

struct Request {
  Overrides overrides;
  Selection selection;
  std::uint64_t seed = std::random_device()();
  std::string out;
  bool quiet = false;
  bool serials = false;
  RunOptions options;
};

// Those of `run` and `diagnose`.
void add_load_options(CLI::App& command, Request& request);
void add_out_option(CLI::App& command, std::string& out);

// Serial numbers are dropped here, before anything can store or show them.
Machine this_machine(bool with_gpus, bool serials = false);
RunStart start_now(Machine machine);

Folder create_run_folder(std::string out, const RunStart& start);

// report.json, report.html and any profiles that repeat a failure, in place of any older ones. Throws Obstacle.
void write_reports(const Folder& folder, const Report& report);

// Runs under the live view, writes the reports, prints one, and gives the exit status.
int conduct(const RunStart& start, Fd journal, Request request, bool json);

}  // namespace rigcheck
