// A libnvidia-ml.so.1. Card N is at 60 + N degrees, and only cards of capability 90 have ECC, with old errors counted.
//
// Faults: ecc, row-remapped, replays, lost, hot, nvml-stalls, and xid, with its number in FAKE_XID.
#include <unistd.h>

#include <array>

#include "probes/nvml_api.hpp"
#include "tests/fakes/settings.hpp"

using namespace rigcheck::nvml;

struct rigcheck::nvml::DeviceTag {
  unsigned ecc = 7;
  unsigned rows = 1;
  unsigned replays = 5000;
  bool lost = false;
};

namespace {

constexpr Enum kNotSupported = 3;
constexpr Enum kNotFound = 6;
constexpr Enum kTimeout = 10;

std::array<DeviceTag, 8> g_cards;

int number_of(Device device) { return static_cast<int>(device - g_cards.data()); }

template <class Value>
Enum give(Device device, Value* place, std::type_identity_t<Value> value) {
  *place = value;
  return device->lost ? kGpuIsLost : kSuccess;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {

#define FAKE_DECLARE(name, ...) Enum name(__VA_ARGS__);
RIGCHECK_NVML_FUNCTIONS(FAKE_DECLARE)

Enum nvmlInit_v2() { return kSuccess; }

Enum nvmlDeviceGetHandleByUUID(const char* uuid, Device* device) {
  for (DeviceTag& card : g_cards) {
    if (uuid == fake::uuid(number_of(&card))) {
      *device = &card;
      return kSuccess;
    }
  }
  return kNotFound;
}

// The first call of each reading, so this is where the card changes.
Enum nvmlDeviceGetTemperature(Device device, Enum, unsigned* value) {
  const int card = number_of(device);
  device->ecc += fake::strikes("ecc", card) ? 2 : 0;
  device->rows += fake::strikes("row-remapped", card) ? 1 : 0;
  device->replays += fake::strikes("replays", card) ? 4000 : 1;
  device->lost = device->lost || fake::strikes("lost", card);
  if (fake::strikes("nvml-stalls", card)) {
    pause();
  }
  return give(device, value, 60 + card);
}

Enum nvmlDeviceGetTemperatureThreshold(Device device, Enum, unsigned* value) {
  if (fake::text("FAKE_FAULT") == "hot-without-limit") {
    return kNotSupported;
  }
  return give(device, value, fake::text("FAKE_FAULT") == "hot" ? 61 : 95);
}
Enum nvmlDeviceGetClockInfo(Device device, Enum clock, unsigned* value) {
  return give(device, value, clock == kSmClock ? 1800 : 9500);
}
Enum nvmlDeviceGetPowerUsage(Device device, unsigned* value) { return give(device, value, 315'000); }
Enum nvmlDeviceGetEnforcedPowerLimit(Device device, unsigned* value) { return give(device, value, 320'000); }
Enum nvmlDeviceGetCurrPcieLinkGeneration(Device device, unsigned* value) { return give(device, value, 4); }
Enum nvmlDeviceGetCurrPcieLinkWidth(Device device, unsigned* value) { return give(device, value, 16); }
Enum nvmlDeviceGetPcieReplayCounter(Device device, unsigned* value) { return give(device, value, device->replays); }
Enum nvmlDeviceGetCurrentClocksThrottleReasons(Device device, Wide* value) {
  return give(device, value, fake::text("FAKE_FAULT") == "hot-without-limit" && number_of(device) == 1 ? 0x44 : 4);
}

Enum nvmlDeviceGetTotalEccErrors(Device device, Enum kind, Enum, Wide* value) {
  return fake::capabilities().at(number_of(device)) == 90 ? give(device, value, kind == kCorrected ? device->ecc : 0)
                                                          : kNotSupported;
}

Enum nvmlDeviceGetRemappedRows(Device device, unsigned* corrected, unsigned* uncorrected, unsigned* pending,
                               unsigned* failed) {
  *uncorrected = *pending = *failed = 0;
  return give(device, corrected, device->rows);
}

Enum nvmlEventSetCreate(EventSet* events) {
  *events = reinterpret_cast<EventSet>(&g_cards);
  return kSuccess;
}

Enum nvmlDeviceRegisterEvents(Device, Wide types, EventSet) { return types == kXidEvent ? kSuccess : kNotSupported; }

Enum nvmlEventSetWait_v2(EventSet, EventData* event, unsigned) {
  const auto card = static_cast<int>(fake::number("FAKE_FAULT_GPU", 0));
  *event = {.device = &g_cards.at(card), .type = kXidEvent, .data = static_cast<Wide>(fake::number("FAKE_XID", 0))};
  return fake::strikes("xid", card) ? kSuccess : kTimeout;
}
}
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
