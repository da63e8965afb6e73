#include "stress/watch/watch.hpp"

#include <unistd.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/session.hpp"
#include "common/text.hpp"
#include "reports/journal/writer.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {
namespace {

int watch(const std::vector<std::string>& command, const std::string& out, bool json) {
  RunStart start = start_now(this_machine(true));
  start.plan = {.profile = "watch", .shortfalls = {{"this is the record of a watched command, and no test"}}};
  const Folder folder = create_run_folder(out, start);
  const Watched watched = watch_command(command, start, create_journal(folder), json ? STDERR_FILENO : STDOUT_FILENO);
  try {
    write_reports(folder, watched.report);
    folder.replace("triage.json", triage_json(watched.finding));
    if (json) {
      print(triage_json(watched.finding));
    }
  } catch (const Obstacle& obstacle) {  // the status is the command's, whatever happens here
    complain(obstacle.what());
  }
  if (!json && watched.finding.cause != Cause::kNone) {
    const std::string readings = last_readings(watched.report);
    static_cast<void>(write_fully(
        STDERR_FILENO,
        fmt::format("\nrigcheck: {}{}\nRecord: {}\n", triage_text(watched.finding),
                    readings.empty() ? "" : "\nLast readings: " + readings, printable(folder.name().string()))));
  }
  return watched.status;
}

}  // namespace

Action define_watch(CLI::App& command) {
  const auto out = std::make_shared<std::string>();
  command.add_option("command", "After --, the command and its arguments")->type_name("COMMAND");
  add_out_option(command, *out);
  return [out](bool json) {
    if (words_after_dashes().empty()) {
      throw InputError("expected a command after --, as in `rigcheck watch -- python train.py`");
    }
    return watch(words_after_dashes(), *out, json);
  };
}

}  // namespace rigcheck
