#pragma once

#include "reports/analysis/analysis.hpp"
#include "reports/journal/writer.hpp"
#include "stress/worker/error_budget.hpp"

namespace rigcheck {

// Gives each record to the journal and to the analysis, so the verdict stands even when the disk fails.
class Recorder {
 public:
  explicit Recorder(Fd journal) : writer_(std::move(journal)) {}

  void record(const Record& record);

  // Stamps the stage on a worker's event. Past the budget, a fault is only counted.
  void record_from_stage(Record record, int stage);
  void record_progress(Progress progress);

  // Ends the journal and waits for the disk.
  Report close();

  [[nodiscard]] std::uint64_t error_count() const { return analysis_.error_count(); }
  [[nodiscard]] bool journal_failed();

 private:
  JournalWriter writer_;
  Analysis analysis_;
  ErrorBudget budget_{5000, 10s};
  std::map<int, std::map<std::string, std::uint64_t>> unlisted_;  // by stage and workload
  bool failed_ = false;
};

}  // namespace rigcheck
