#include "stress/monitors/monitors.hpp"

#include <array>

namespace rigcheck {

Monitors::Monitors(const std::vector<GpuId>& gpus, Take take) : take_(std::move(take)) {
  monitors_.emplace_back("the host's sensors and error counters", "host-monitor", std::vector<std::string>{});
  std::vector<std::string> arguments;
  for (const GpuId& gpu : gpus) {
    arguments.insert(arguments.end(), {std::to_string(gpu.index), gpu.uuid, gpu.pci_address});
  }
  if (!gpus.empty()) {
    monitors_.emplace_back("gpu telemetry", "gpu-monitor", arguments);
  }
  readable(std::array{monitors_.front().helper.socket()}, 5s);
}

std::vector<int> Monitors::sockets() const {
  std::vector<int> open;
  for (const Monitor& monitor : monitors_) {
    if (monitor.open) {
      open.push_back(monitor.helper.socket());
    }
  }
  return open;
}

void Monitors::take(std::string_view message) const {
  take_(decode_record(message).value_or(Shortfall{"a monitor's message was garbled"}));
}

void Monitors::drain() {
  constexpr int kMostAtOnce = 256;
  for (Monitor& monitor : monitors_) {
    std::optional<Packet> packet;
    for (int count = 0; monitor.open && count < kMostAtOnce && (packet = receive_packet(monitor.helper.socket()));
         ++count) {
      monitor.open = !packet->bytes.empty();
      if (monitor.open) {
        take(text_of(*packet));
      }
    }
  }
}

void Monitors::finish(Seconds patience) {
  for (const Monitor& monitor : monitors_) {
    if (!monitor.open || !monitor.helper.collect(patience, [&](std::string_view message) { take(message); })) {
      take_(NotTested{std::string(monitor.what) + ", for part of the run", "the monitor stopped answering"});
    }
  }
}

}  // namespace rigcheck
