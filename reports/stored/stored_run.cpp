#include "reports/stored/stored_run.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <unistd.h>
#include <algorithm>
#include <fstream>

#include "common/errors.hpp"
#include "common/text.hpp"
#include "probes/kernel_log.hpp"
#include "reports/analysis/summary_json.hpp"
#include "reports/journal/reader.hpp"
#include "reports/journal/writer.hpp"
#include "reports/stored/reset.hpp"

namespace rigcheck {
namespace {

constexpr std::size_t kMostNeighbours = 2000;

Path journal_of(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable) ? path : path / kJournalName;
}

// Whoever writes a journal holds a lock on it.
bool is_abandoned(const Path& journal) {
  const Fd file(open(journal.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  return file && flock(file.get(), LOCK_SH | LOCK_NB) == 0 && !journal_end_time(file.get());
}

std::optional<RunSummary> stored_summary(const Path& folder, std::string_view version) {
  const Fd journal(open((folder / kJournalName).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const Json report = Json::parse(read_file(folder / "report.json").value_or(""), nullptr, false);
  try {
    if (report.at("version") == version && journal_end_time(journal.get()) == report.at("end_time").get<double>()) {
      return report.at("summary").get<RunSummary>();
    }
  } catch (const Json::exception&) {
    return {};
  }
  return {};
}

}  // namespace

RunSummary read_summary(const Path& path, std::string_view version, const SystemRoot& root) {
  auto summary = stored_summary(path, version);
  if (!summary) {
    summary = summarise(open_run(path, root).report());
  }
  summary->folder = path;
  return *summary;
}

Analysis open_run(const Path& path, const SystemRoot& root) {
  const Path journal = journal_of(path);
  const bool abandoned = is_abandoned(journal);
  Analysis analysis;
  read_journal(journal, [&](const Record& record) { analysis.add(record); });
  const Identity here = read_identity(root);
  if (!abandoned || !here.same_machine(analysis.start().machine.identity)) {
    return analysis;
  }
  const Report report = analysis.report();
  const CutOff cut = explain_cut_off(report, root);
  std::vector<Record> records{Shortfall{"rigcheck was killed, and the machine stayed up", Stop::kAtOnce}};
  if (cut.fate == CutOff::Fate::kWentDown) {
    records = reset_records(report, cut, root);
  } else if (cut.fate == CutOff::Fate::kUnknown) {
    records = {Shortfall{
        "the run was cut off, and the machine has booted since. Nothing shows whether rigcheck was killed or the "
        "machine "
        "went down. If it restarted, froze or switched off by itself, take this run as a fail, and try `rigcheck run "
        "transients` and `rigcheck run cores`",
        Stop::kAtOnce}};
    if (geteuid() != 0) {  // so the journal stays open to a better answer
      analysis.add(records.front());
      analysis.add(Shortfall{"`sudo rigcheck report` can read more of the machine's logs", Stop::kAtOnce});
      return analysis;
    }
  }
  records.emplace_back(RunEnd{report.end_time});
  std::string lines;
  for (const Record& record : records) {
    analysis.add(record);
    lines += encode_record(record);
  }
  // Where it cannot be written, the answer is the same and only has to be worked out again.
  const Fd file(open(journal.c_str(), O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW));
  if (file && flock(file.get(), LOCK_EX | LOCK_NB) == 0 && !journal_end_time(file.get())) {
    append_lines(file.get(), lines);
  }
  return analysis;
}

std::vector<Path> unfinished_runs_beside(const Path& folder, const SystemRoot& root) {
  std::vector<Path> found;
  std::error_code unreadable;
  std::size_t seen = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder.has_parent_path() ? folder.parent_path() : ".", unreadable)) {
    const Path journal = entry.path() / kJournalName;
    if (++seen > kMostNeighbours) {
      break;
    }
    if (!std::filesystem::is_regular_file(journal, unreadable) || !is_abandoned(journal)) {
      continue;
    }
    try {
      if (read_identity(root).same_machine(read_start(journal).machine.identity)) {
        found.push_back(entry.path());
      }
    } catch (const InputError&) {
      continue;  // not a run after all
    }
  }
  return found;
}

}  // namespace rigcheck
