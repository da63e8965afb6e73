#include "stress/monitors/gpu_monitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "common/socket.hpp"
#include "probes/nvml.hpp"
#include "probes/xid.hpp"
#include "stress/monitors/polling.hpp"

namespace rigcheck {
namespace {

constexpr int kMostXidsPerPoll = 16;
constexpr std::uint64_t kThermalSlowdown = 0x40;  // by the hardware; software slows a busy card as a matter of course
constexpr double kMostReplaysPerMinute = 1000;    // a healthy Gen5 link has up to about 30

struct Counter {
  const char* key;
  const char* what;
};
constexpr std::array kMemoryCounters{Counter{"ecc_corrected", "corrected ECC errors"},
                                     Counter{"ecc_uncorrected", "uncorrected ECC errors"},
                                     Counter{"remapped_rows", "rows of memory remapped"}};

// Turns one card's readings into events. Only what is new since the first reading counts.
class Watch {
 public:
  Watch(GpuId id, nvml::Device device, int socket) : id_(std::move(id)), device_(device), socket_(socket) {}

  [[nodiscard]] nvml::Device device() const { return device_; }

  void take(const Nvml::Reading& reading, bool for_journal) {
    if (reading.lost && !std::exchange(lost_, true)) {
      report(FaultKind::kGpu, "the card has left the bus");
    }
    for (const auto& [key, what] : kMemoryCounters) {
      if (const double more = growth(reading, key); more > 0) {
        report(FaultKind::kEcc, fmt::format("{}: {:.0f} new", what, more));
      }
    }
    if (replays_.add(growth(reading, "pcie_replays"))) {
      report(FaultKind::kPcie,
             fmt::format("the link repeated {:.0f} damaged packets within a minute", replays_.count()));
    }
    auto values = reading.values;
    const double limit = values["slowdown_temperature_c"];
    // NVIDIA means to stop giving that limit for Ada and later cards.
    const bool too_hot = limit > 0 ? values["temperature_c"] >= limit
                                   : (static_cast<std::uint64_t>(values["clock_reasons"]) & kThermalSlowdown) != 0;
    heat_.observe(socket_, too_hot ? fmt::format("GPU {} is at {:.0f} C, where it slows down to protect itself",
                                                 id_.index, values["temperature_c"])
                                   : "");
    if (for_journal && !reading.values.empty()) {
      send_event(socket_, Reading{.time = unix_now(), .gpu = id_, .values = reading.values});
    }
  }

  void take_xid(std::uint64_t number) const {
    const XidMeaning meaning = xid_meaning(number);
    const std::string text = fmt::format("Xid {}: {}", number, meaning.text);
    if (meaning.cause == XidCause::kHardware) {
      report(FaultKind::kGpu, text);
    } else if (meaning.cause == XidCause::kUnclear) {
      send_event(socket_, Shortfall{fmt::format("GPU {} ({}) had {}; that can be its firmware, the driver or the card, "
                                                "so update the driver and run again",
                                                id_.index, id_.pci_address, text)});
    } else {
      send_event(socket_,
                 Note{fmt::format("Xid events on GPU {} that usually come from software", id_.index), 1, text});
    }
  }

 private:
  double growth(const Nvml::Reading& reading, const std::string& key) {
    const auto found = reading.values.find(key);
    if (found == reading.values.end()) {
      return 0;
    }
    double& last = counters_.try_emplace(key, found->second).first->second;
    return std::max(0.0, found->second - std::exchange(last, found->second));
  }

  void report(FaultKind kind, std::string detail) const {
    send_event(socket_,
               Fault{.kind = kind, .step = "NVML", .detail = std::move(detail), .time = unix_now(), .gpu = id_});
  }

  GpuId id_;
  nvml::Device device_;
  int socket_;
  std::map<std::string, double> counters_;
  Flood replays_{kMostReplaysPerMinute};
  HeatGuard heat_;
  bool lost_ = false;
};

std::vector<Watch> start_watching(const Nvml& nvml, const std::vector<GpuId>& gpus, int socket) {
  std::vector<Watch> watches;
  for (const GpuId& gpu : gpus) {
    const auto skip = [&](const char* what, const char* why) {
      send_event(socket, NotTested{fmt::format("gpu {} {}", gpu.index, what), why});
    };
    nvml::Device device = nvml.find(gpu.uuid);
    if (device == nullptr) {
      skip("telemetry", "NVML does not know the card");
      continue;
    }
    if (!nvml.listen_to(device)) {
      skip("Xid events", "NVML does not offer them");
    }
    if (!nvml.read(device).values.contains("ecc_corrected")) {
      skip("ECC counters", "the card has no ECC, or it is off");
    }
    watches.emplace_back(gpu, device, socket);
  }
  return watches;
}

void watch_until_told(const Nvml& nvml, std::vector<Watch> watches, int socket) {
  poll_until_told(socket, [&](bool for_journal) {
    for (Watch& watch : watches) {
      watch.take(nvml.read(watch.device()), for_journal);
    }
    std::optional<Nvml::Xid> xid;
    for (int count = 0; count < kMostXidsPerPoll && (xid = nvml.next_xid()); ++count) {
      if (const auto watch = std::ranges::find(watches, xid->device, &Watch::device); watch != watches.end()) {
        watch->take_xid(xid->number);
      }
    }
  });
}

}  // namespace

void monitor_gpus(const std::vector<GpuId>& gpus, int socket) {
  try {
    const Nvml nvml;
    watch_until_told(nvml, start_watching(nvml, gpus, socket), socket);
  } catch (const Obstacle& obstacle) {
    send_event(socket, NotTested{"gpu telemetry", obstacle.what()});
    poll_until_told(socket, [](bool /*for_journal*/) {});
  }
}

}  // namespace rigcheck
