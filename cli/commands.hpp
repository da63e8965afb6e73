#pragma once

#include <functional>
#include <span>
#include <string>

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

// What rigcheck runs in the processes that it starts.
int run_internal(std::span<const std::string> arguments);

}  // namespace rigcheck
