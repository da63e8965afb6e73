// GPUs and PCIe links, which their errors name themselves.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "reports/analysis/suspects.hpp"

namespace rigcheck {
namespace {

bool is_on_link(const Fault& fault) {
  return fault.kind == FaultKind::kPcie || fault.peer_gpu || fault.step == "to the card" ||
         fault.step == "from the card";
}

// Either end of a link may count its errors. The one to name is the device, which can be reseated, and not its port.
std::string address_of(const Fault& fault, const Machine& machine) {
  if (fault.gpu) {
    return fault.gpu->pci_address;
  }
  const auto below = std::ranges::find(machine.pcie, fault.device, &PcieLink::port);
  return below == machine.pcie.end() ? fault.device : below->address;
}

Suspect accuse(const Report& report, const std::string& address, bool link, const Faults& faults) {
  const std::size_t events = first_of_bursts(faults, kBurst).size();
  Suspect suspect{.component = link ? "pcie" : "gpu",
                  .pattern = link ? "link" : "gpu",
                  .confidence = confidence_of(events),
                  .events = events,
                  .device = address};
  std::string name = "the device at " + address;
  for (const Gpu& gpu : report.start.machine.gpu.gpus) {
    if (gpu.id.pci_address == address) {
      suspect.gpu = gpu.id;
      name = fmt::format("GPU {} ({}, at {})", gpu.id.index, gpu.name, address);
    }
  }
  suspect.summary = link ? "the link of " + name : name;
  std::map<std::string, std::size_t> kinds;
  for (const Fault* fault : faults) {
    ++kinds[fault->workload ? fmt::format("{} in {}", name_of(fault->kind), fault->test) : fault->detail];
    if (!fault->workload) {  // the driver's or the kernel's own word
      suspect.confidence = std::max(suspect.confidence, Confidence::kMedium);
    }
    if (fault->peer_gpu) {
      suspect.pattern = "peer";
    }
  }
  for (const auto& [kind, count] : kinds) {
    if (suspect.evidence.size() < 4) {
      suspect.evidence.push_back(fmt::format("{} ({})", kind, counted(count, "time")));
    }
  }
  return suspect;
}

}  // namespace

std::vector<Suspect> suspect_devices(const Report& report, Faults& faults) {
  std::map<std::pair<std::string, bool>, Faults> devices;
  for (const Fault* fault : take_if(faults, [](const Fault& any) { return any.gpu || !any.device.empty(); })) {
    devices[{address_of(*fault, report.start.machine), is_on_link(*fault)}].push_back(fault);
  }
  std::vector<Suspect> found;
  found.reserve(devices.size());
  for (const auto& [device, own] : devices) {
    found.push_back(accuse(report, device.first, device.second, own));
  }
  // Several cards seldom break at once.
  const bool widespread = std::ranges::count(found, Confidence::kHigh, &Suspect::confidence) > 2;
  for (Suspect& suspect : found) {
    if (widespread) {
      suspect.confidence = std::min(suspect.confidence, Confidence::kMedium);
      suspect.evidence.emplace_back(
          "other cards fail too, so look first at what they share: the power supply, the board and the driver");
    }
  }
  return found;
}

}  // namespace rigcheck
