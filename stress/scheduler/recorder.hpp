#pragma once

#include "reports/analysis/analysis.hpp"
#include "reports/journal/error_budget.hpp"
#include "reports/journal/writer.hpp"

namespace rigcheck {

// Gives each record to the journal and to the analysis, so the verdict stands even when the disk fails.
class Recorder {
 public:
  explicit Recorder(Fd journal, Analysis earlier = {}) : writer_(std::move(journal)), analysis_(std::move(earlier)) {}

  void record(const Record& record);

  // Stamps the stage on a worker's event. Past the budget, a fault is only counted.
  void record_from_stage(Record record, std::optional<int> stage);
  // After the first minutes, most heartbeats leave the totals out, so that a run of days keeps a small journal.
  void record_progress(Progress progress, bool last_of_stage);

  void flush() { static_cast<void>(writer_.wait_until_written(2s)); }

  // Ends the journal and waits for the disk.
  Report close();

  [[nodiscard]] const Analysis& analysis() const { return analysis_; }
  [[nodiscard]] bool journal_failed();

 private:
  JournalWriter writer_;
  Analysis analysis_;
  std::map<EvidenceKind, ErrorBudget> budgets_;
  std::map<std::pair<EvidenceKind, int>, int> listed_;            // by worker, up to its first few
  std::map<int, std::map<std::string, std::uint64_t>> unlisted_;  // by stage and workload
  std::uint64_t heartbeats_ = 0;
  bool failed_ = false;
};

}  // namespace rigcheck
