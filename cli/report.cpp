#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "reports/analysis/analysis.hpp"
#include "reports/journal/reader.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {

Action define_report(CLI::App& command) {
  const CLI::Option* folder =
      command.add_option("folder", "A run's folder, or its journal")->required()->type_name("DIR");
  const CLI::Option* format =
      command.add_option("--format", "How to print it")->check(CLI::IsMember({"text", "json"}))->default_str("text");
  return [=](bool json) {
    const Path path = folder->as<std::string>();
    std::error_code unreadable;
    Analysis analysis;
    read_journal(std::filesystem::is_regular_file(path, unreadable) ? path : path / kJournalName,
                 [&](const Record& record) { analysis.add(record); });
    const Report report = analysis.report();
    print(json || format->as<std::string>() == "json" ? report_json(report) : report_text(report));
    return static_cast<int>(report.verdict());
  };
}

}  // namespace rigcheck
