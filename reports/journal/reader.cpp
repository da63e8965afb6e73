#include "reports/journal/reader.hpp"

#include <fmt/format.h>

#include <fstream>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "reports/journal/plausible.hpp"

namespace rigcheck {

namespace {

RunStart read_first_line(std::ifstream& stream, const Path& file) {
  if (!stream) {
    throw InputError(fmt::format("{}: {}; expected the folder of a run", file.string(), error_text(errno)));
  }
  // Another kind of file may have no end to its first line. 0xef begins a byte-order mark.
  std::string line;
  if (stream.peek() == '{' || stream.peek() == 0xef) {
    std::getline(stream, line);
  }
  auto record = decode_record(line);
  auto* start = record ? std::get_if<RunStart>(&*record) : nullptr;
  if (start == nullptr || !is_plausible(*record, 0)) {
    throw InputError(fmt::format("{}: not a rigcheck journal, or cut off before the run began", file.string()));
  }
  return std::move(*start);
}

}  // namespace

RunStart read_start(const Path& file) {
  std::ifstream stream(file);
  return read_first_line(stream, file);
}

void read_journal(const Path& file, const std::function<void(const Record&)>& take) {
  std::ifstream stream(file);
  const Record start = read_first_line(stream, file);
  take(start);
  std::size_t stages = std::get<RunStart>(start).plan.stages.size();
  std::string line;
  std::uint64_t damaged = 0;
  while (std::getline(stream, line)) {
    const auto record = decode_record(line);
    if (record && !std::holds_alternative<RunStart>(*record) && is_plausible(*record, stages)) {
      stages += std::holds_alternative<Trial>(*record) ? 1 : 0;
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
