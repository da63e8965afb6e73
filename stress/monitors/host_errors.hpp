#pragma once

#include <map>
#include <vector>

#include "probes/error_counters.hpp"
#include "probes/kernel_log.hpp"
#include "probes/machine_check_trace.hpp"
#include "reports/triage/log_scanner.hpp"
#include "stress/monitors/alarms.hpp"

namespace rigcheck {

// What is new in the kernel's log, tracepoint and error counters. One error can show in several of them, and only the
// most telling counts.
class HostErrors {
 public:
  HostErrors(const SystemRoot& root, const MonitorLink& link);

  // Lists the errors that it could not see here.
  void list_blind_spots(const SystemRoot& root) const;
  void poll(MonitorLink::Turn turn);

 private:
  void take_log(std::string_view text);
  void take_clue(const Clue& clue);
  void take_details(const Clue& clue);
  void take_other(const Clue& clue, const std::string& text);
  void take_trace();
  void take_interrupts();
  void take_growth(const ErrorCounters::Growth& growth);
  void count_link_errors(Step source, const ErrorCounters::Growth& growth);
  void send_faults();
  [[nodiscard]] bool explained_since(Seconds time) const;
  [[nodiscard]] bool just_sent(FaultKind kind) const;

  const MonitorLink& link_;
  KernelLog log_;
  LogScanner scanner_{[this](const Clue& clue) { take_clue(clue); }};
  MachineCheckTrace trace_;
  MachineCheckInterrupts interrupts_;
  ErrorCounters counters_;
  bool kernel_owns_aer_ = counters_.kernel_owns_aer();

  std::vector<Fault> faults_;
  std::optional<Fault> notice_;
  std::map<std::string, Note> notes_;
  std::map<FaultKind, Seconds> sent_;
  std::optional<Seconds> traced_;
  Seconds interrupts_read_ = monotonic_now();
  std::map<std::pair<Step, std::string>, Flood> floods_;
};

}  // namespace rigcheck
