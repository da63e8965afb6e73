#include "reports/analysis/reset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "probes/kernel_log.hpp"
#include "reports/analysis/evidence.hpp"
#include "reports/triage/triage.hpp"

namespace rigcheck {
namespace {

std::string load_at_the_end(const Report& report, std::size_t index) {
  const Stage& stage = report.start.plan.stages[index];
  const Seconds time = report.stages[index].seconds;
  std::set<int> cpus;
  std::set<std::string> kinds;
  for (const Task& task : stage.tasks) {
    cpus.insert(stage.cpu_at(task, time));
    kinds.insert(task.kind == Kind::kLoader ? counted(loader_workers(stage), "loader worker") : name_of(task.kind));
  }
  return fmt::format(" {} stage '{}', under {} load ({}) on CPUs {}",
                     time > Seconds{} ? format_duration(time) + " into" : "at the start of", stage.name,
                     name_of(stage.shape.kind), fmt::join(kinds, ", "), format_id_list({cpus.begin(), cpus.end()}));
}

Fault reset_fault(const Report& report) {
  Fault fault{.kind = FaultKind::kReset, .step = "journal", .detail = "the machine went down", .time = report.end_time};
  const auto last = std::ranges::max_element(report.stages, {}, &Progress::time);
  if (last != report.stages.end()) {
    // A trial is on record before its first heartbeat.
    fault.stage = report.start.plan.experiment ? std::ssize(report.stages) - 1 : last - report.stages.begin();
    fault.detail += load_at_the_end(report, *fault.stage);
  }
  if (const std::string readings = last_readings(report); !readings.empty()) {
    fault.detail += "; last readings: " + readings;
  }
  return fault;
}

}  // namespace

// A machine check that took the machine down is logged by the next boot, so this one's log counts too.
std::vector<Record> reset_records(const Report& report, const SystemRoot& root) {
  Triage triage;
  const auto feed = [&](std::string_view text) { triage.feed(text); };
  triage.begin("the log of the boot that went down");
  const bool has_log = read_boot_log(report.start.machine.identity.boot_id, feed, report.start.time);
  triage.begin("pstore");
  read_pstore(root, report.start.time, feed);
  triage.begin("the log of this boot");
  KernelLog(root, KernelLog::From::kBoot).read(feed);
  const TriageResult finding = triage.finish();

  Fault fault = reset_fault(report);
  fault.component = finding.cause == Cause::kHardware ? finding.component : "";
  std::vector<Record> records{fault};
  for (const Quote& quote : finding.evidence) {
    records.emplace_back(Note{fmt::format("{}: {}", quote.source, quote.meaning), 1, quote.text});
  }
  if (!has_log) {
    records.emplace_back(
        NotTested{"the kernel's last words", "systemd's journal has no log of that boot, or reading it needs root"});
  }
  return records;
}

}  // namespace rigcheck
