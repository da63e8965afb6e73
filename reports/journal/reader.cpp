#include "reports/journal/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <future>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "reports/journal/plausible.hpp"

namespace rigcheck {

namespace {

constexpr std::size_t kLinesInBatch = 1024;
constexpr std::size_t kBatchesAtOnce = 6;

using Batch = std::vector<std::optional<Record>>;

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

// Decoding is nearly all of the time that days of journal take, so several threads share it.
std::future<Batch> start_next_batch(std::ifstream& stream) {
  std::vector<std::string> lines;
  bool last_is_cut = false;
  for (std::string line; lines.size() < kLinesInBatch && std::getline(stream, line);) {
    if (!trim(line).empty()) {
      lines.push_back(std::move(line));
      last_is_cut = stream.eof();
    }
  }
  return std::async([lines = std::move(lines), last_is_cut] {
    Batch batch(lines.size());
    std::ranges::transform(lines, batch.begin(), decode_record);
    if (last_is_cut && !batch.back()) {
      batch.pop_back();
    }
    return batch;
  });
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
  std::uint64_t damaged = 0;
  const auto take_batch = [&](const Batch& batch) {
    for (const auto& record : batch) {
      if (record && !std::holds_alternative<RunStart>(*record) && is_plausible(*record, stages)) {
        stages += std::holds_alternative<Trial>(*record) ? 1 : 0;
        take(*record);
      } else {
        ++damaged;
      }
    }
  };
  std::deque<std::future<Batch>> decoding;
  while (stream || !decoding.empty()) {
    if (stream && decoding.size() < kBatchesAtOnce) {
      decoding.push_back(start_next_batch(stream));
    } else {
      take_batch(decoding.front().get());
      decoding.pop_front();
    }
  }
  if (damaged > 0) {
    take(Shortfall{fmt::format("the journal has {}", counted(damaged, "damaged line"))});
  }
}

}  // namespace rigcheck
