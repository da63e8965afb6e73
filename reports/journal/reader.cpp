#include "reports/journal/reader.hpp"

#include <fmt/format.h>

#include <fstream>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {

void read_journal(const Path& file, const std::function<void(const Record&)>& take) {
  std::ifstream stream(file);
  if (!stream) {
    throw InputError(fmt::format("{}: {}; expected the folder of a run", file.string(), error_text(errno)));
  }
  std::string line;
  std::getline(stream, line);
  const auto start = decode_record(line);
  if (!start || !std::holds_alternative<RunStart>(*start)) {
    throw InputError(fmt::format("{}: not a rigcheck journal, or cut off before the run began", file.string()));
  }
  take(*start);
  std::uint64_t damaged = 0;
  while (std::getline(stream, line)) {
    const auto record = decode_record(line);
    if (record && !std::holds_alternative<RunStart>(*record)) {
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
