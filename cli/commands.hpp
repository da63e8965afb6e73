#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name
class App;
}

namespace rigcheck {

constexpr int kExitBadInput = 2;

// Each adds its options to a subcommand, and returns what to call when that was chosen. That gives the exit status.
using Action = std::function<int(bool json)>;
Action define_run(CLI::App& command);
Action define_probe(CLI::App& command);
Action define_profiles(CLI::App& command);
Action define_report(CLI::App& command);
Action define_diagnose(CLI::App& command);
Action define_compare(CLI::App& command);
Action define_triage(CLI::App& command);
Action define_watch(CLI::App& command);
Action define_selftest(CLI::App& command);

std::string man_page(const CLI::App& app);
std::string bash_completion(const CLI::App& app);

// The command for `watch`. It is kept from the parser, which would split an argument such as "[a,b]".
inline std::vector<std::string>& words_after_dashes() {
  static std::vector<std::string> words;
  return words;
}

// What rigcheck runs in the processes that it starts.
int run_internal(std::span<const std::string> arguments);

}  // namespace rigcheck
