#include "reports/triage/xid.hpp"

#include <map>

namespace rigcheck {

XidMeaning xid_meaning(std::uint64_t xid) {
  using enum XidCause;
  static const std::map<std::uint64_t, XidMeaning> known{
      {13, {kSoftware, "a kernel raised an exception"}},
      {31, {kSoftware, "a kernel used a bad address"}},
      {32, {kHardware, "commands were damaged on the bus or in host memory"}},
      {43, {kSoftware, "an application's work was stopped after its fault"}},
      {45, {kConsequence, "work was cleaned up after an application or another error"}},
      {46, {kUnclear, "the card stopped processing"}},
      {48, {kHardware, "a double-bit ECC error"}},
      {54, {kHardware, "the card's auxiliary power is not connected"}},
      {62, {kUnclear, "the card's microcontroller halted"}},
      {63, {kHardware, "a failing row of memory was retired"}},
      {64, {kHardware, "a failing row of memory could not be retired"}},
      {74, {kHardware, "an NVLink error"}},
      {79, {kHardware, "the card has fallen off the bus (card, slot, power or heat)"}},
      {80, {kHardware, "data sent to the card was damaged on the bus or in host memory"}},
      {92, {kHardware, "many single-bit ECC errors"}},
      {94, {kHardware, "a contained memory error"}},
      {95, {kHardware, "an uncontained memory error"}},
      {109, {kUnclear, "a context switch timed out"}},
      {119, {kUnclear, "the card's firmware did not answer"}},
      {120, {kUnclear, "the card's firmware failed"}},
      {140, {kHardware, "an ECC error that could not be recovered"}},
      {154, {kConsequence, "the driver names the recovery that another error needs"}},
  };
  const auto found = known.find(xid);
  return found == known.end() ? XidMeaning{kUnclear, "see NVIDIA's Xid catalogue"} : found->second;
}

}  // namespace rigcheck
