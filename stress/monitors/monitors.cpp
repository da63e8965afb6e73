#include "stress/monitors/monitors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "stress/process/channel.hpp"

namespace rigcheck {

Monitors::Monitors(const std::vector<GpuId>& gpus, int code_digests, Take take)
    : code_digests_(code_digests), take_(std::move(take)) {
  constexpr Seconds kLongestStart = 10s;
  monitors_.push_back({"the host's sensors and error counters", Step::kHostMonitor, "host-monitor"});
  std::vector<std::string> arguments;
  for (const GpuId& gpu : gpus) {
    arguments.insert(arguments.end(), {std::to_string(gpu.index), gpu.uuid, gpu.pci_address});
  }
  if (!gpus.empty()) {
    monitors_.push_back({"gpu telemetry", Step::kGpuMonitor, "gpu-monitor", arguments});
  }
  for (Monitor& monitor : monitors_) {
    start(monitor);
  }
  readable(std::array{monitors_.front().process->socket()}, kLongestStart);
}

void Monitors::start(Monitor& monitor) const {
  Vitals& vitals = monitor.vitals();
  vitals.crash = {};
  vitals.state = TaskState::kPreparing;
  monitor.process = std::make_unique<Helper>(monitor.command, std::vector{monitor.shared_file.get(), code_digests_},
                                             monitor.arguments);
  vitals.pid = monitor.process->pid();
  if (finishing_) {
    monitor.process->ask_to_end();
  }
}

std::vector<int> Monitors::sockets() const {
  std::vector<int> open;
  for (const Monitor& monitor : monitors_) {
    if (!monitor.process->ended()) {
      open.push_back(monitor.process->socket());
    }
  }
  return open;
}

void Monitors::lose(Monitor& monitor) {
  if (!std::exchange(monitor.lost, true)) {
    take_(Shortfall{fmt::format("the monitor of {} died or stopped answering", monitor.subject)});
  }
}

void Monitors::handle_end(Monitor& monitor) {
  Vitals& vitals = monitor.vitals();
  vitals.pid = 0;
  // One replay tells a bug from a fault. More would go on for ever under a monitor that crashes anywhere.
  if (vitals.crash.is_fault && vitals.replay == Replay::kNone) {
    plan_replay(vitals, vitals.crash, false);
    start(monitor);
  } else if (vitals.state != TaskState::kDone) {
    lose(monitor);
  }
}

void Monitors::drain() {
  constexpr int kMostAtOnce = 256;
  constexpr Seconds kLongestTurn = 1s;  // any longer, and the job was paused
  const Seconds now = monotonic_now();
  awake_ += std::min(now - std::exchange(last_drain_, now), kLongestTurn);
  for (Monitor& monitor : monitors_) {
    if (monitor.process->ended()) {
      continue;
    }
    std::optional<Packet> packet;
    for (int count = 0; count < kMostAtOnce && (packet = monitor.process->receive()); ++count) {
      if (const auto note = crash_in(*packet)) {
        Fault fault = crash_fault(*note);
        fault.step = monitor.source;
        take_(fault);
      } else {
        take_(event_in(*packet));
      }
    }
    if (monitor.process->ended()) {
      handle_end(monitor);
    } else if (monitor.watchdog.check(monitor.vitals(), awake_) != Stall::kNone) {
      lose(monitor);  // it is left running, in case it comes back with evidence
    }
  }
}

void Monitors::finish(const std::function<bool()>& hurry) {
  constexpr Seconds kMoment = 300ms;
  const bool cut_short = hurry();
  drain();
  finishing_ = true;
  for (const Monitor& monitor : monitors_) {
    monitor.process->ask_to_end();
  }
  const auto awaited = [](const Monitor& monitor) { return !monitor.process->ended() && !monitor.lost; };
  for (Seconds deadline = monotonic_now() + kMoment; !sockets().empty() && monotonic_now() < deadline;) {
    readable(sockets(), 50ms);
    drain();
    if (!hurry() && std::ranges::any_of(monitors_, awaited)) {
      deadline = monotonic_now() + kMoment;
    }
  }
  for (Monitor& monitor : monitors_) {
    if (awaited(monitor) && cut_short) {
      take_(NotTested{std::string(monitor.subject) + ", for part of the run", "the monitor stopped answering"});
    } else if (awaited(monitor)) {
      lose(monitor);
    }
  }
}

}  // namespace rigcheck
