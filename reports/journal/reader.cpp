#include "reports/journal/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {

namespace {

// A stage that refers to what its plan lacks could only come from a damaged file.
bool holds_together(const Stage& stage) {
  return !stage.tasks.empty() && stage.shape.dwell > 1us && stage.shape.shortest_period > 1us &&
         stage.shape.longest_period >= stage.shape.shortest_period &&
         std::ranges::all_of(stage.tasks, [&](const Task& task) {
           return task.route >= 0 && task.route < std::ssize(stage.routes) && !stage.routes[task.route].empty() &&
                  task.route_offset >= 0;
         });
}

RunStart read_first_line(std::ifstream& stream, const Path& file) {
  if (!stream) {
    throw InputError(fmt::format("{}: {}; expected the folder of a run", file.string(), error_text(errno)));
  }
  std::string line;
  std::getline(stream, line);
  auto record = decode_record(line);
  auto* start = record ? std::get_if<RunStart>(&*record) : nullptr;
  if (start == nullptr || !std::ranges::all_of(start->plan.stages, holds_together)) {
    throw InputError(fmt::format("{}: not a rigcheck journal, or cut off before the run began", file.string()));
  }
  return std::move(*start);
}

bool may_follow(const Record& record) {
  const auto* trial = std::get_if<Trial>(&record);
  return trial == nullptr ? !std::holds_alternative<RunStart>(record) : holds_together(trial->stage);
}

}  // namespace

RunStart read_start(const Path& file) {
  std::ifstream stream(file);
  return read_first_line(stream, file);
}

void read_journal(const Path& file, const std::function<void(const Record&)>& take) {
  std::ifstream stream(file);
  take(read_first_line(stream, file));
  std::string line;
  std::uint64_t damaged = 0;
  while (std::getline(stream, line)) {
    const auto record = decode_record(line);
    if (record && may_follow(*record)) {
      take(*record);
    } else if (!stream.eof() && !trim(line).empty()) {
      ++damaged;
    }
  }
  if (damaged > 0) {
    take(Shortfall{fmt::format("the journal has {}", counted(damaged, "damaged line"))});
  }
}

}  // namespace rigcheck
