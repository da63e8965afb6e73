#include "cli/commands.hpp"
#include "cli/format_option.hpp"
#include "cli/output.hpp"
#include "cli/session.hpp"
#include "reports/render/html.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"
#include "reports/stored/stored_run.hpp"

namespace rigcheck {
namespace {

// A run that was cut off left neither its reports nor a clean folder.
void tidy_up(const Path& folder, const Report& report) {
  std::error_code error;
  if (!report.ended || !std::filesystem::is_directory(folder, error) ||
      std::filesystem::exists(folder / "report.json", error)) {
    return;
  }
  try {
    const Folder opened = Folder::open(folder);
    write_reports(opened, report);
    for (const auto& entry : std::filesystem::directory_iterator(opened.at("."), error)) {
      if (const std::string name = entry.path().filename(); name.starts_with("scratch-") && name.size() == 14) {
        std::filesystem::remove_all(entry.path(), error);
      }
    }
  } catch (const std::runtime_error& problem) {
    complain(problem.what());
  }
}

}  // namespace

Action define_report(CLI::App& command) {
  const CLI::Option* folder =
      command.add_option("folder", "A run's folder, or its journal")->required()->type_name("DIR");
  const FormatOption format(command);
  return [=](bool json) {
    const Report report = open_run(folder->as<std::string>(), SystemRoot::from_environment()).report();
    tidy_up(folder->as<std::string>(), report);
    format.print(report, json, report_text, report_json, report_html);
    return static_cast<int>(report.verdict());
  };
}

}  // namespace rigcheck
