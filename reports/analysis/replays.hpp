#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reports/journal/records.hpp"

namespace rigcheck {

// Holds crashes and hangs back, because a later replay can show that they are the software's doing.
class Replays {
 public:
  void add(const Fault& fault, const RunStart& start);

  [[nodiscard]] std::uint64_t error_count() const { return unexplained_; }
  // Those that stand as evidence.
  [[nodiscard]] std::vector<Fault> errors(const Plan& plan) const;
  // One for each place at which the software was shown to be the cause.
  [[nodiscard]] std::vector<std::string> shortfalls(const Plan& plan) const;

 private:
  // A worker in its stage, or a monitor.
  using Process = std::tuple<std::optional<int>, int, Step>;
  // The kind, the test, the signal and the instruction.
  using Site = std::tuple<FaultKind, std::string, std::string, std::string>;

  static Site site_of(const Fault& fault);

  std::vector<Fault> faults_;
  std::map<Process, std::size_t> latest_;
  std::map<Site, std::uint64_t> counts_;
  std::set<Site> software_;
  std::set<std::pair<Family, Site>> inherited_;
  std::uint64_t unexplained_ = 0;
};

}  // namespace rigcheck
