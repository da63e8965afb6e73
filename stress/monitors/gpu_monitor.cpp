#include "stress/monitors/gpu_monitor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "probes/nvml.hpp"
#include "reports/triage/xid.hpp"
#include "stress/monitors/alarms.hpp"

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
  Watch(GpuId id, nvml::Device device, const MonitorLink& link) : id_(std::move(id)), device_(device), link_(link) {}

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
    heat_.observe(link_, too_hot ? fmt::format("GPU {} is at {:.0f} C, where it slows down to protect itself",
                                               id_.index, values["temperature_c"])
                                 : "");
    if (for_journal && !reading.values.empty()) {
      link_.send(Reading{.time = unix_now(), .gpu = id_, .values = reading.values});
    }
  }

  void take_xid(std::uint64_t number) const {
    const XidMeaning meaning = xid_meaning(number);
    const std::string text = fmt::format("Xid {}: {}", number, meaning.text);
    if (meaning.cause == XidCause::kHardware) {
      report(FaultKind::kGpu, text);
    } else if (meaning.cause == XidCause::kUnclear) {
      link_.send(
          Shortfall{fmt::format("GPU {} ({}) had {}; that can be its firmware, the driver or the card, "
                                "so update the driver and run again",
                                id_.index, id_.pci_address, text)});
    } else {
      link_.send(Note{fmt::format("Xid events on GPU {} that usually come from software", id_.index), 1, text});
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
    link_.send(Fault{
        .kind = kind, .step = Step::kNvml, .detail = std::move(detail), .time = unix_now(), .place = GpuPlace{id_}});
  }

  GpuId id_;
  nvml::Device device_;
  const MonitorLink& link_;
  std::map<std::string, double> counters_;
  Flood replays_{kMostReplaysPerMinute};
  HeatGuard heat_;
  bool lost_ = false;
};

std::vector<Watch> start_watching(const Nvml& nvml, const std::vector<GpuId>& gpus, const MonitorLink& link) {
  std::vector<Watch> watches;
  for (const GpuId& gpu : gpus) {
    const auto skip = [&](const char* what, const char* why) {
      link.send(NotTested{fmt::format("gpu {} {}", gpu.index, what), why});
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
    watches.emplace_back(gpu, device, link);
    link.beat();
  }
  return watches;
}

void watch_until_told(const Nvml& nvml, std::vector<Watch> watches, const MonitorLink& link) {
  link.poll_until_told([&](MonitorLink::Turn turn) {
    for (Watch& watch : watches) {
      watch.take(nvml.read(watch.device()), turn.for_journal);
      link.beat();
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

void monitor_gpus(const std::vector<GpuId>& gpus, const MonitorLink& link) {
  try {
    const Nvml nvml;
    link.beat();
    link.prepared();
    watch_until_told(nvml, start_watching(nvml, gpus, link), link);
  } catch (const Obstacle& obstacle) {
    link.send(NotTested{"gpu telemetry", obstacle.what()});
    link.poll_until_told([](MonitorLink::Turn /*turn*/) {});
  }
}

}  // namespace rigcheck
