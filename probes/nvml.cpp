#include "probes/nvml.hpp"

namespace rigcheck {
namespace {

using namespace nvml;

// Each becomes a function that takes the library first. One that the driver lacks fails like an unsupported one.
#define RIGCHECK_NVML_CALL(name, ...)                                \
  template <class... Arguments>                                      \
  Enum name(const Library& library, Arguments... arguments) {        \
    auto* function = library.find<Enum(__VA_ARGS__)>(#name);         \
    return function == nullptr ? ~kSuccess : function(arguments...); \
  }
RIGCHECK_NVML_FUNCTIONS(RIGCHECK_NVML_CALL)  // NOLINT(readability-identifier-naming): NVIDIA's names

}  // namespace

Nvml::Nvml() {
  if (nvmlInit_v2(library_) != kSuccess) {
    throw Obstacle(library_ ? "NVML does not start" : "libnvidia-ml.so.1 is not installed");
  }
  nvmlEventSetCreate(library_, &events_);
}

Device Nvml::find(const std::string& uuid) const {
  Device device = nullptr;
  return nvmlDeviceGetHandleByUUID(library_, uuid.c_str(), &device) == kSuccess ? device : nullptr;
}

Nvml::Reading Nvml::read(Device device) const {
  Reading reading;
  const auto keep = [&](const char* name, Enum status, const auto& value, double unit = 1) {
    reading.lost = reading.lost || status == kGpuIsLost;
    if (status == kSuccess) {
      reading.values[name] = static_cast<double>(value) / unit;
    }
  };
  unsigned number = 0;
  Wide wide = 0;
  keep("temperature_c", nvmlDeviceGetTemperature(library_, device, kCoreSensor, &number), number);
  keep("slowdown_temperature_c", nvmlDeviceGetTemperatureThreshold(library_, device, kSlowdown, &number), number);
  keep("power_w", nvmlDeviceGetPowerUsage(library_, device, &number), number, 1000);
  keep("power_limit_w", nvmlDeviceGetEnforcedPowerLimit(library_, device, &number), number, 1000);
  keep("sm_clock_mhz", nvmlDeviceGetClockInfo(library_, device, kSmClock, &number), number);
  keep("memory_clock_mhz", nvmlDeviceGetClockInfo(library_, device, kMemoryClock, &number), number);
  keep("clock_reasons", nvmlDeviceGetCurrentClocksThrottleReasons(library_, device, &wide), wide);
  keep("pcie_generation", nvmlDeviceGetCurrPcieLinkGeneration(library_, device, &number), number);
  keep("pcie_width", nvmlDeviceGetCurrPcieLinkWidth(library_, device, &number), number);
  keep("pcie_replays", nvmlDeviceGetPcieReplayCounter(library_, device, &number), number);
  keep("ecc_corrected", nvmlDeviceGetTotalEccErrors(library_, device, kCorrected, kSinceDriverLoad, &wide), wide);
  keep("ecc_uncorrected", nvmlDeviceGetTotalEccErrors(library_, device, kUncorrected, kSinceDriverLoad, &wide), wide);
  unsigned uncorrected = 0;
  unsigned pending = 0;
  unsigned failed = 0;
  const Enum status = nvmlDeviceGetRemappedRows(library_, device, &number, &uncorrected, &pending, &failed);
  keep("remapped_rows", status, number + uncorrected);
  return reading;
}

bool Nvml::listen_to(Device device) const {
  return events_ != nullptr && nvmlDeviceRegisterEvents(library_, device, kXidEvent, events_) == kSuccess;
}

std::optional<Nvml::Xid> Nvml::next_xid() const {
  EventData event{};
  if (events_ == nullptr || nvmlEventSetWait_v2(library_, events_, &event, 0U) != kSuccess) {
    return {};
  }
  return Xid{.device = event.device, .number = event.data};
}

}  // namespace rigcheck
