#include "reports/stored/reset.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/text.hpp"
#include "probes/kernel_log.hpp"
#include "reports/analysis/work_shares.hpp"
#include "reports/triage/boot_markers.hpp"
#include "reports/triage/triage.hpp"

namespace rigcheck {
namespace {

std::string load_at_the_end(const Report& report, std::size_t index) {
  const Stage& stage = report.start.plan.stages[index];
  const Seconds time = report.stages[index].seconds;
  std::set<int> cpus;
  std::set<std::string> kinds;
  for (const Task& task : stage.tasks) {
    cpus.insert(stage.cpu_at(task, time_of_reset(report, index)));
    kinds.insert(task.kind == Kind::kLoader ? counted(loader_workers(stage), "loader worker") : name_of(task.kind));
  }
  return fmt::format(" {} stage '{}', under {} load ({}) on CPUs {}",
                     time > Seconds{} ? format_duration(time) + " into" : "at the start of", stage.name,
                     name_of(stage.shape.kind), fmt::join(kinds, ", "), format_id_list({cpus.begin(), cpus.end()}));
}

Fault reset_fault(const Report& report, const CutOff& cut) {
  Fault fault{
      .kind = FaultKind::kReset, .step = Step::kJournal, .detail = "the machine went down", .time = report.end_time};
  const auto last = std::ranges::max_element(report.stages, {}, &Progress::time);
  if (last != report.stages.end()) {
    // A trial is on record before its first heartbeat.
    fault.stage = report.start.plan.experiment ? std::ssize(report.stages) - 1 : last - report.stages.begin();
    fault.detail += load_at_the_end(report, *fault.stage);
  }
  fault.detail += "; " + cut.sign;
  if (const std::string readings = last_readings(report); !readings.empty()) {
    fault.detail += "; last readings: " + readings;
  }
  return fault;
}

// The clues in the text that `read` gives.
std::vector<Clue> clues_in(const std::function<void(const TakeText&)>& read) {
  std::vector<Clue> clues;
  LogScanner scanner([&](Clue clue) { clues.push_back(std::move(clue)); });
  read([&](std::string_view text) { scanner.feed(text); });
  scanner.finish();
  return clues;
}

// A machine lives through corrected link errors, throttling and a failed read from a disk.
void add_last_messages(Triage& triage, const std::vector<Clue>& clues) {
  for (const Clue& clue : clues) {
    if (clue.cause != Cause::kHardware ||
        (clue.weight == Weight::kCertain && clue.subject != Subject(Component::kStorage))) {
      triage.add(clue);
    }
  }
}

// The kernel prints what the processor and the firmware kept from the boot before, and then starts the first program.
void read_first_records(const SystemRoot& root, const TakeText& take) {
  constexpr std::uint64_t kLatestMicroseconds = 120'000'000;
  bool early = true;
  std::string text;
  KernelLog(root, KernelLog::From::kBoot).read([&](std::string_view more) { text += more; });
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ',');  // priority, number, time
    early = early && !starts_first_program(line) &&
            (fields.size() < 3 || to_number<std::uint64_t>(fields[2]) < kLatestMicroseconds);
    if (early) {
      take(std::string(line) + '\n');
    }
  }
}

void add_what_outlasted_the_reset(Triage& triage, const std::vector<Clue>& clues) {
  // Healthy machines' firmware leaves machine checks behind at its own addresses, just below 4 GiB.
  const auto is_firmwares = [](const Clue& clue) { return clue.address >= 0xfe00'0000U && clue.address < 4_GiB; };
  for (auto clue = clues.begin(); clue != clues.end(); ++clue) {
    const auto details = clue + 1 != clues.end() && clue[1].topic == Topic::kMachineCheckDetails ? clue[1] : Clue{};
    if (contains(std::array{Topic::kMachineCheck, Topic::kEdac, Topic::kMemoryControllerBank, Topic::kResetReason},
                 clue->topic) &&
        !is_firmwares(details)) {
      Clue whole = *clue;
      whole.subject = details.subject == Subject{} ? whole.subject : details.subject;
      triage.add(whole);
    }
  }
}

}  // namespace

std::vector<Record> reset_records(const Report& report, const CutOff& cut, const SystemRoot& root) {
  constexpr double kLastMoments = 60;      // seconds; the machine had lived through whatever came earlier
  constexpr double kArchivedWithin = 600;  // systemd moves pstore's files early in the next boot
  const double since = report.end_time - kLastMoments;
  Triage triage;
  bool has_log = false;
  triage.begin("the log of the boot that went down");
  add_last_messages(triage, clues_in([&](const TakeText& take) {
                      has_log = read_boot_log(report.start.machine.identity.boot_id, take, since);
                    }));
  triage.begin("pstore");
  add_last_messages(triage, clues_in([&](const TakeText& take) {
                      read_pstore(root, since, cut.next_boot.value_or(report.end_time) + kArchivedWithin, take);
                    }));
  if (cut.this_boot_is_next) {
    triage.begin("the first records of the next boot");
    add_what_outlasted_the_reset(triage, clues_in([&](const TakeText& take) { read_first_records(root, take); }));
  }
  const TriageResult finding = triage.finish();

  Fault fault = reset_fault(report, cut);
  if (const auto* part = std::get_if<Component>(&finding.subject);
      part != nullptr && finding.cause == Cause::kHardware) {
    fault.component = *part;
  }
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
