#include "stress/watch/watch.hpp"

#include <fmt/format.h>

#include <sys/wait.h>

#include <algorithm>
#include <utility>

#include "probes/kernel_log.hpp"
#include "reports/analysis/error_events.hpp"
#include "reports/render/wording.hpp"
#include "stress/monitors/monitors.hpp"
#include "stress/process/code_digests.hpp"
#include "stress/scheduler/guardian.hpp"
#include "stress/scheduler/recorder.hpp"
#include "stress/watch/relay.hpp"

namespace rigcheck {
namespace {

// What the kernel said and did in the last minute or two. Anything earlier has not killed the command.
class KernelsSide {
 public:
  [[nodiscard]] bool readable() const { return log_.readable(); }

  void keep_up() {
    if (monotonic_now() > turned_ + 1min) {
      turned_ = monotonic_now();
      older_ = std::exchange(newer_, {.oom_kills = oom_kills(root_)});
    }
    log_.read([&](std::string_view text) { newer_.text += text; });
  }

  void tell(Triage& triage) {
    keep_up();
    triage.begin("the kernel's log");
    triage.feed(older_.text + newer_.text);
    if (oom_kills(root_) > older_.oom_kills) {
      triage.add({.cause = Cause::kResource,
                  .weight = Weight::kLikely,
                  .subject = Resource::kMemory,
                  .meaning = "the kernel killed a process for lack of memory",
                  .text = "oom_kill in /proc/vmstat went up"});
    }
  }

 private:
  struct Minute {
    std::string text;
    std::uint64_t oom_kills = 0;  // at its start
  };

  SystemRoot root_ = SystemRoot::from_environment();
  KernelLog log_{root_, KernelLog::From::kNow};
  Minute newer_{.oom_kills = oom_kills(root_)};
  Minute older_ = newer_;
  Seconds turned_ = monotonic_now();
};

void add_outcome(Triage& triage, const Report& report, int status) {
  triage.begin("the monitors");
  for (const Fault& fault : report.errors) {
    if (fault.crash) {  // of a monitor, which says nothing about the command
      continue;
    }
    triage.add({.cause = Cause::kHardware,
                .weight = Weight::kCertain,
                .subject = fault.gpu() ? Component::kGpu : points_to(fault),
                .meaning = fault.detail,
                .text = describe(fault)});
  }
  triage.begin("the command");
  const std::string text = WIFSIGNALED(status) ? "it was ended by " + signal_name(WTERMSIG(status))
                                               : fmt::format("it exited with status {}", WEXITSTATUS(status));
  if (status != 0) {
    triage.add({.cause = Cause::kUndetermined,
                .weight = Weight::kWake,
                .meaning = "the command failed, and nothing says why",
                .text = text});
  }
}

}  // namespace

Watched watch_command(std::span<const std::string> command, const RunStart& start, Fd journal, int output) {
  const Guardian guardian(journal.get(), {});
  Relay relay(output);
  KernelsSide kernel;
  Recorder recorder(std::move(journal));
  recorder.record(start);
  std::vector<GpuId> gpus;
  std::ranges::transform(start.machine.gpu.gpus, std::back_inserter(gpus), &Gpu::id);
  const Fd code_digests = CodeDigests::create();
  Monitors monitors(gpus, code_digests.get(), [&](const Record& record) { recorder.record_from_stage(record, {}); });
  relay.start(command);

  std::optional<int> status;
  for (Seconds next_beat{}; !(status = relay.turn(monitors.sockets()));) {
    monitors.drain();
    if (monotonic_now() > next_beat) {
      next_beat = monotonic_now() + 10s;
      recorder.record(Reading{.time = unix_now()});
      kernel.keep_up();
    }
  }
  monitors.finish([deadline = monotonic_now() + 2s] { return monotonic_now() > deadline; });
  Watched watched{.status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status),
                  .report = recorder.close()};

  Triage triage;
  if (*status != 0) {
    relay.tell(triage);
    kernel.tell(triage);
  }
  add_outcome(triage, watched.report, *status);
  watched.finding = triage.finish();
  // The usual advice is to add the kernel's side, which this has done if it could.
  if (watched.finding.cause == Cause::kUndetermined) {
    watched.finding.next_steps = {kernel.readable()
                                      ? "the kernel and the monitors saw no hardware error; run it again, with `python "
                                        "-X faulthandler`: a crash at the same place each time is software"
                                      : "add the kernel's side, which needs root: `sudo rigcheck triage`",
                                  watched.finding.next_steps.back()};
  }
  return watched;
}

}  // namespace rigcheck
