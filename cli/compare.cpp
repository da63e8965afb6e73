#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "cli/commands.hpp"
#include "cli/format_option.hpp"
#include "cli/output.hpp"
#include "common/errors.hpp"
#include "reports/render/html.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"
#include "reports/stored/stored_run.hpp"

namespace rigcheck {
namespace {

std::vector<RunSummary> read_all(const std::vector<std::string>& folders) {
  std::set<Path> distinct;
  for (const std::string& folder : folders) {
    if (!distinct.insert(std::filesystem::weakly_canonical(Path(folder) / "")).second) {
      throw InputError(folder + " is named twice, and would count twice");
    }
  }
  std::vector<RunSummary> runs(folders.size());
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> readers(std::clamp(std::thread::hardware_concurrency(), 1U, 16U));
  for (auto& reader : readers) {
    reader = std::async([&] {
      for (std::size_t index = 0; (index = next++) < folders.size();) {
        runs[index] = read_summary(folders[index], RIGCHECK_VERSION, SystemRoot::from_environment());
      }
    });
  }
  std::ranges::for_each(readers, &std::future<void>::get);

  return runs;
}

}  // namespace

Action define_compare(CLI::App& command) {
  const auto folders = std::make_shared<std::vector<std::string>>();
  command.add_option("folders", *folders, "The runs' folders")->required()->type_name("DIR");
  const FormatOption format(command);
  return [folders, format](bool json) {
    format.print(compare_runs(read_all(*folders)), json, comparison_text, comparison_json, comparison_html);
    return 0;
  };
}

}  // namespace rigcheck
