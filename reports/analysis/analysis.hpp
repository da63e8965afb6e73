#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "reports/analysis/replays.hpp"
#include "reports/analysis/report.hpp"

namespace rigcheck {

// Turns a journal's records into a Report. A run and `rigcheck report` both feed one, so they cannot disagree.
class Analysis {
 public:
  void add(const Record& record);
  [[nodiscard]] Report report() const;

  // These are cheap enough to ask while the run goes on.
  [[nodiscard]] const RunStart& start() const { return report_.start; }
  [[nodiscard]] std::uint64_t error_count() const;
  [[nodiscard]] const std::deque<Fault>& latest_errors() const { return latest_; }
  [[nodiscard]] const std::vector<Telemetry>& telemetry() const { return report_.telemetry; }

 private:
  void add_fault(const Fault& fault);
  void add_note(const Note& note);
  void add_shortfall(const Shortfall& shortfall);
  void add_progress(const Progress& progress);
  void add_trial(const Trial& trial);
  void add_reading(const Reading& reading);
  void add_progress_to(Report& report) const;
  void add_errors_to(Report& report) const;

  Report report_;  // all but what the members below add
  std::map<int, Progress> progress_;
  Progress last_totals_;
  std::map<Kind, Series> rates_;
  std::vector<std::string> stops_;  // why it ended early, which no longer holds once it is resumed
  std::deque<Fault> latest_;

  std::map<EvidenceKind, std::size_t> listed_;
  Replays replays_;
};

}  // namespace rigcheck
