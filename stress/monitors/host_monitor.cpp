#include "stress/monitors/host_monitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "probes/error_counters.hpp"
#include "probes/kernel_log.hpp"
#include "probes/log_scanner.hpp"
#include "probes/sensors.hpp"
#include "stress/monitors/polling.hpp"

namespace rigcheck {
namespace {

constexpr double kMostPcieErrorsPerMinute = 60;
constexpr Seconds kSameEvent = 3s;  // the log and the counters tell of one error at slightly different times

class HostMonitor {
 public:
  HostMonitor(const SystemRoot& root, int socket)
      : socket_(socket), log_(root, KernelLog::From::kNow), counters_(root), sensors_(root) {
    const auto require = [&](bool readable, const char* what, const char* why) {
      if (!readable) {
        send_event(socket, NotTested{what, why});
      }
    };
    const auto values = sensors_.read().values;
    require(log_.readable(), "machine checks and disk errors", "the kernel's log cannot be read; that needs root");
    require(counters_.has(ErrorCounters::Kind::kMemoryCorrected), "ECC counters",
            "the RAM has no ECC, or no EDAC driver");
    require(counters_.has(ErrorCounters::Kind::kPcieCorrected), "PCIe error counters",
            "the kernel does not handle AER here");
    require(values.contains("cpu_temperature_c"), "CPU temperature", "no sensor driver (coretemp or k10temp)");
    require(sensors_.has_power(), "CPU power", "no RAPL counter can be read");
    send_event(socket, Reading{.time = unix_now(), .values = values});
  }

  void poll(bool for_journal) {
    if (!log_.read([&](std::string_view text) { take_records(text); })) {
      send_event(socket_, NotTested{"part of the kernel's log", "a flood of messages overwrote it"});
    }
    flush_faults();
    for (const ErrorCounters::Growth& growth : counters_.news()) {
      take_growth(growth);
    }
    const Sensors::Sample sample = sensors_.read();
    heat_.observe(socket_, sample.critical);
    throttled_ += sample.values.contains("cpu_throttle_events") ? sample.values.at("cpu_throttle_events") : 0;
    if (for_journal && !sample.values.empty()) {
      Reading reading{.time = unix_now(), .values = sample.values};
      if (reading.values.contains("cpu_throttle_events")) {
        reading.values["cpu_throttle_events"] = throttled_;
      }
      send_event(socket_, reading);
    }
  }

 private:
  // Programs can write to this log too, under other facilities than the kernel's. A record's further lines are
  // indented, and hold only the names of its device.
  void take_records(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      if (to_number<int>(line.substr(0, line.find(','))).value_or(INT32_MAX) <= 7) {
        scanner_.feed(line);
        scanner_.finish();
      }
    }
  }

  void take_clue(const Clue& clue) {
    const std::string text = clue.text.substr(clue.text.find(';') + 1);
    Fault fault{
        .step = "kernel log", .detail = clue.meaning, .time = unix_now(), .cpu = clue.cpu, .component = clue.component};
    fault.physical_address = clue.address ? std::optional(Hex{*clue.address}) : std::nullopt;
    if (clue.topic == Topic::kMachineCheckAddress && !faults_.empty()) {
      faults_.back().physical_address = fault.physical_address;
    } else if (clue.topic == Topic::kMachineCheck || clue.topic == Topic::kMachineCheckNotice) {
      fault.kind = FaultKind::kMachineCheck;
      (clue.topic == Topic::kMachineCheck ? faults_ : notices_).push_back(fault);
    } else if (clue.topic == Topic::kEdac) {
      fault.kind = FaultKind::kEcc;
      fault.dimm = clue.place;
      fault.detail = text;
      faults_.push_back(fault);
    } else if (clue.topic == Topic::kPcieFatal || (clue.topic == Topic::kXid && clue.cause == Cause::kHardware)) {
      fault.kind = clue.topic == Topic::kXid ? FaultKind::kGpu : FaultKind::kPcie;
      fault.device = clue.place;
      faults_.push_back(fault);
    } else {
      take_other(clue, text);
    }
  }

  void take_other(const Clue& clue, const std::string& text) {
    if (clue.topic == Topic::kThermal) {
      logged_[FaultKind::kMachineCheck] = monotonic_now();
    }
    if (clue.topic == Topic::kPcieCorrected) {
      if (!counters_.has(ErrorCounters::Kind::kPcieCorrected)) {
        take_growth({.kind = ErrorCounters::Kind::kPcieCorrected, .place = clue.place, .count = 1});
      }
    } else if (clue.meaning.starts_with("the memory controller") &&
               !faults_.empty()) {  // AMD's words for the last bank
      faults_.back().component = "ram";
      faults_.back().cpu.reset();
    } else if (clue.cause != Cause::kNone && !clue.program.starts_with("rigcheck")) {
      Note& note = notes_[clue.meaning];
      note = {"kernel log: " + clue.meaning, note.message.empty() ? 1 : note.count + 1, text};
    }
  }

  // One error can give a notice, a machine check and a line from EDAC. Only the most telling counts.
  void flush_faults() {
    const bool by_edac = std::ranges::count(faults_, FaultKind::kEcc, &Fault::kind) > 0;
    for (const Fault& fault : std::exchange(faults_, {})) {
      logged_[fault.kind] = monotonic_now();
      if (!by_edac || fault.kind != FaultKind::kMachineCheck || fault.component != "ram") {
        send_event(socket_, fault);
      }
    }
    for (const Fault& notice : std::exchange(notices_, {})) {
      if (!was_logged(FaultKind::kMachineCheck) && !was_logged(FaultKind::kEcc)) {
        send_event(socket_, notice);
      }
    }
    for (const auto& [meaning, note] : std::exchange(notes_, {})) {
      send_event(socket_, note);
    }
  }

  bool was_logged(FaultKind kind) { return logged_.contains(kind) && monotonic_now() < logged_[kind] + kSameEvent; }

  void take_growth(const ErrorCounters::Growth& growth) {
    using enum ErrorCounters::Kind;
    Fault fault{
        .kind = FaultKind::kPcie, .step = "AER", .time = unix_now(), .component = "pcie", .device = growth.place};
    if (growth.kind == kMemoryCorrected || growth.kind == kMemoryUncorrected) {
      fault = {.kind = FaultKind::kEcc,
               .step = "EDAC",
               .detail = counted(growth.count, growth.kind == kMemoryCorrected ? "corrected memory error"
                                                                               : "uncorrected memory error"),
               .time = unix_now(),
               .component = "ram",
               .dimm = growth.place};
    } else if (growth.kind == kPcieFatal) {
      fault.detail = "a fatal link error, " + growth.cause;
    } else {
      send_event(socket_, Note{fmt::format("{} PCIe errors on {}",
                                           growth.kind == kPcieCorrected ? "corrected" : "non-fatal", growth.place),
                               growth.count, growth.cause});
      if (Flood& flood = floods_.try_emplace(growth.place, kMostPcieErrorsPerMinute).first->second;
          flood.add(static_cast<double>(growth.count))) {
        fault.detail = fmt::format("{:.0f} link errors within a minute", flood.count());
        send_event(socket_, fault);
      }
      return;
    }
    if (!was_logged(fault.kind)) {
      send_event(socket_, fault);
    }
  }

  int socket_;
  KernelLog log_;
  LogScanner scanner_{[this](const Clue& clue) { take_clue(clue); }};
  ErrorCounters counters_;
  Sensors sensors_;
  HeatGuard heat_;
  double throttled_ = 0;
  std::vector<Fault> faults_;
  std::vector<Fault> notices_;
  std::map<std::string, Note> notes_;
  std::map<FaultKind, Seconds> logged_;
  std::map<std::string, Flood> floods_;
};

}  // namespace

void monitor_host(const SystemRoot& root, int socket) {
  HostMonitor monitor(root, socket);
  poll_until_told(socket, [&](bool for_journal) { monitor.poll(for_journal); });
}

}  // namespace rigcheck
