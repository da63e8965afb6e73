#pragma once

#include <map>
#include <set>

#include "reports/analysis/report.hpp"

namespace rigcheck {

// Turns a journal's records into a Report. A run and `rigcheck report` both feed one, so they cannot disagree.
class Analysis {
 public:
  void add(const Record& record);
  [[nodiscard]] Report report() const;

  // Cheap enough to ask while the run goes on.
  [[nodiscard]] std::uint64_t error_count() const;

 private:
  void add_fault(const Fault& fault);
  void add_note(const Note& note);
  void add_shortfall(const std::string& message);
  void add_reading(const GpuReading& reading);
  void add_progress_to(Report& report) const;
  void add_crashes_to(Report& report) const;
  [[nodiscard]] bool is_software(const Fault& crash) const;

  Report report_;  // all but what the members below add
  std::map<int, Progress> progress_;
  bool ended_ = false;

  // Crashes are held back, because a later replay can show that they are a bug.
  std::vector<Fault> crashes_;
  std::map<std::pair<std::optional<int>, std::optional<int>>, std::size_t> last_crash_;  // by stage and worker
  std::set<std::string> reproduced_;
};

}  // namespace rigcheck
