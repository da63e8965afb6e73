#include "stress/monitors/monitors.hpp"

#include <fmt/format.h>

#include "stress/process/channel.hpp"

namespace rigcheck {
namespace {

constexpr Seconds kPatience = 5s;
constexpr Seconds kHurry = 300ms;

// Errors that only a monitor sees may have been missed.
Shortfall lost(const char* what) { return {fmt::format("the monitor of {} died or stopped answering", what)}; }

}  // namespace

Monitors::Monitors(const std::vector<GpuId>& gpus, Take take) : take_(std::move(take)) {
  monitors_.emplace_back("the host's sensors and error counters", "host-monitor", std::vector<std::string>{});
  std::vector<std::string> arguments;
  for (const GpuId& gpu : gpus) {
    arguments.insert(arguments.end(), {std::to_string(gpu.index), gpu.uuid, gpu.pci_address});
  }
  if (!gpus.empty()) {
    monitors_.emplace_back("gpu telemetry", "gpu-monitor", arguments);
  }
  readable(std::array{monitors_.front().helper.socket()}, kPatience);
}

std::vector<int> Monitors::sockets() const {
  std::vector<int> open;
  for (const Monitor& monitor : monitors_) {
    if (!monitor.helper.ended()) {
      open.push_back(monitor.helper.socket());
    }
  }
  return open;
}

void Monitors::drain() {
  constexpr int kMostAtOnce = 256;
  for (Monitor& monitor : monitors_) {
    const bool was_running = !monitor.helper.ended();
    std::optional<Packet> packet;
    for (int count = 0; count < kMostAtOnce && (packet = monitor.helper.receive()); ++count) {
      take_(event_in(*packet));
    }
    if (was_running && monitor.helper.ended() && !finishing_) {
      take_(lost(monitor.what));
    }
  }
}

void Monitors::finish(const std::function<bool()>& hurry) {
  const bool cut_short = hurry();
  drain();
  finishing_ = true;
  for (const Monitor& monitor : monitors_) {
    monitor.helper.ask_to_end();
  }
  for (Seconds deadline = monotonic_now() + kPatience; !sockets().empty() && monotonic_now() < deadline; drain()) {
    deadline = hurry() ? std::min(deadline, monotonic_now() + kHurry) : deadline;
    readable(sockets(), 50ms);
  }
  for (const Monitor& monitor : monitors_) {
    if (monitor.helper.ended()) {
      continue;
    }
    // NVML waits on a driver that is busy with the workers' exit, and they have checked the cards themselves.
    if (&monitor == &monitors_.front() && !cut_short) {
      take_(lost(monitor.what));
    } else {
      take_(NotTested{std::string(monitor.what) + ", for part of the run", "the monitor stopped answering"});
    }
  }
}

}  // namespace rigcheck
