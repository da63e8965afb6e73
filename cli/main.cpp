#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <map>
#include <vector>

#include "cli/commands.hpp"
#include "cli/inherited_state.hpp"
#include "cli/output.hpp"
#include "common/errors.hpp"
#include "common/json.hpp"

namespace rigcheck {
namespace {

struct Command {
  const char* name;
  const char* summary;
  Action (*define)(CLI::App&);
};

constexpr std::array kCommands{
    Command{"run", "Load the machine with verified work and give a verdict", define_run},
    Command{"probe", "Show what the machine is", define_probe},
    Command{"profiles", "List the built-in profiles, or check and print one", define_profiles},
    Command{"report", "Give the verdict of a stored run", define_report},
    Command{"diagnose", "Vary the load until the errors show their cause", define_diagnose},
    Command{"compare", "Set runs side by side", define_compare},
    Command{"triage", "Say whether logs show hardware, a limit or software at fault", define_triage},
    Command{"watch", "Run your own training under the monitors, and explain its death", define_watch},
    Command{"selftest", "Plant a fault in each workload, and see it caught", define_selftest},
};

int refuse(std::string_view message, int status, bool json) {
  complain(message);
  if (json) {
    static_cast<void>(write_fully(STDOUT_FILENO, to_text({{"error", message}})));
  }
  return status;
}

int run_command_line(std::vector<std::string> arguments, bool json) {
  CLI::App app("A hardware stability tester for Linux ML workstations", "rigcheck");
  app.set_version_flag("--version", "rigcheck " RIGCHECK_VERSION);
  app.footer("Exit status: 0 pass, 1 fail, 2 bad input, 3 inconclusive");
  app.require_subcommand(0, 1);
  std::map<const CLI::App*, Action> actions;
  for (const Command& command : kCommands) {
    CLI::App* subcommand = app.add_subcommand(command.name, command.summary);
    actions[subcommand] = command.define(*subcommand);
    subcommand->add_flag("--json")->description("Make standard output one JSON document");
  }
  app.add_flag_callback("--man-page",
                        [&] {
                          print(man_page(app));
                          throw CLI::Success();
                        })
      ->group("");
  app.add_flag_callback("--bash-completion",
                        [&] {
                          print(bash_completion(app));
                          throw CLI::Success();
                        })
      ->group("");
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see --help");
  }
  if (app.get_subcommands().empty()) {
    throw InputError("expected a command, such as `rigcheck run`; see --help");
  }
  return actions.at(app.get_subcommands().front())(json);
}

}  // namespace
}  // namespace rigcheck

// NOLINTNEXTLINE(bugprone-exception-escape): only a branch of the JSON library that cannot be reached throws
int main(int argc, char** argv) {
  using namespace rigcheck;
  reset_inherited_state();
  std::vector<std::string> arguments(argv + 1, argv + argc);
  if (const auto dashes = std::ranges::find(arguments, "--");
      dashes != arguments.end() && arguments.front() == "watch") {
    words_after_dashes().assign(dashes + 1, arguments.end());
    arguments.erase(dashes, arguments.end());
  }
  const bool json = contains(arguments, "--json");
  try {
    if (!arguments.empty() && arguments.front() == "--internal") {
      return run_internal(std::span(arguments).subspan(1));
    }
    return run_command_line(arguments, json);
  } catch (const InputError& error) {
    return refuse(error.what(), kExitBadInput, json);
  } catch (const std::exception& error) {
    return refuse(error.what(), static_cast<int>(Verdict::kInconclusive), json);
  }
}
