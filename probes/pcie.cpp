#include "probes/pcie.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <memory>

#include "common/errors.hpp"
#include "common/handles.hpp"
#include "common/text.hpp"

extern "C" {
#include <pci/pci.h>
}

namespace rigcheck {
namespace {

using Access = std::unique_ptr<pci_access, decltype(&pci_cleanup)>;

// libpci's own handlers print and exit.
// NOLINTBEGIN(modernize-avoid-variadic-functions): libpci sets their type
__attribute__((noreturn)) void refuse(char* /*format*/, ...) {
  throw InputError("not the output of `lspci -xxxx`, or damaged");
}
void ignore(char* /*format*/, ...) {}
// NOLINTEND(modernize-avoid-variadic-functions)

Access scan(unsigned method, std::string parameter, std::string value) {
  Access access(pci_alloc(), pci_cleanup);
  access->method = method;
  access->error = refuse;
  access->warning = ignore;
  pci_set_param(access.get(), parameter.data(), value.data());
  pci_init(access.get());
  pci_scan_bus(access.get());
  return access;
}

std::optional<double> speed_of(unsigned code) {
  constexpr std::array kSpeeds{2.5, 5.0, 8.0, 16.0, 32.0, 64.0, 128.0};
  return code >= 1 && code <= kSpeeds.size() ? std::optional(kSpeeds.at(code - 1)) : std::nullopt;
}

// False if the device has no link.
bool read_registers(pci_dev* device, PcieLink& link) {
  const pci_cap* express = pci_find_cap(device, PCI_CAP_ID_EXP, PCI_CAP_NORMAL);
  if (express == nullptr) {
    return false;
  }
  const auto at = static_cast<int>(express->addr);
  const unsigned type = (pci_read_word(device, at + PCI_EXP_FLAGS) & PCI_EXP_FLAGS_TYPE) >> 4U;
  const unsigned capability = pci_read_long(device, at + PCI_EXP_LNKCAP);
  const unsigned status = pci_read_word(device, at + PCI_EXP_LNKSTA);
  link.max_speed_gts = speed_of(capability & PCI_EXP_LNKCAP_SPEED);
  link.max_width = (capability & PCI_EXP_LNKCAP_WIDTH) >> 4U;
  link.speed_gts = speed_of(status & PCI_EXP_LNKSTA_SPEED);
  link.width = (status & PCI_EXP_LNKSTA_WIDTH) >> 4U;
  return type != PCI_EXP_TYPE_ROOT_INT_EP && type != PCI_EXP_TYPE_ROOT_EC && capability != UINT32_MAX;
}

bool read_attributes(const SystemRoot& root, PcieLink& link) {
  const Path folder = Path("/sys/bus/pci/devices") / link.address;
  const auto speed = [&](const char* name) {
    const std::string text = root.text(folder / name);  // "16.0 GT/s PCIe", or "Unknown"
    double value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    return value > 0 ? std::optional(value) : std::nullopt;
  };
  link.max_speed_gts = speed("max_link_speed");
  link.speed_gts = speed("current_link_speed");
  link.max_width = root.number(folder / "max_link_width");
  link.width = root.number(folder / "current_link_width");
  return link.max_speed_gts.has_value();
}

std::vector<PcieLink> links_of(const Access& access, const SystemRoot* root) {
  std::vector<PcieLink> links;
  std::map<std::string, std::string> port_of_bus;
  for (pci_dev* device = access->devices; device != nullptr; device = device->next) {
    pci_fill_info(device, PCI_FILL_IDENT | PCI_FILL_CLASS);
    PcieLink link{
        .address = fmt::format("{:04x}:{:02x}:{:02x}.{}", device->domain, device->bus, device->dev, device->func),
        .id = fmt::format("{:04x}:{:04x}", device->vendor_id, device->device_id),
        .is_gpu = device->device_class >> 8U == PCI_BASE_CLASS_DISPLAY};
    if (read_registers(device, link) || (root != nullptr && read_attributes(*root, link))) {
      links.push_back(link);
    }
    if ((pci_read_byte(device, PCI_HEADER_TYPE) & 0x7fU) == PCI_HEADER_TYPE_BRIDGE) {
      port_of_bus[fmt::format("{:04x}:{:02x}", device->domain, pci_read_byte(device, PCI_SECONDARY_BUS))] =
          link.address;
    }
  }
  for (PcieLink& link : links) {
    const auto port = port_of_bus.find(link.address.substr(0, link.address.rfind(':')));
    if (port != port_of_bus.end() && !port->first.ends_with(":00")) {
      link.port = port->second;
    }
  }
  std::ranges::sort(links, {}, &PcieLink::address);
  return links;
}

}  // namespace

std::vector<PcieLink> read_pcie(const SystemRoot& root) {
  try {
    return links_of(scan(PCI_ACCESS_SYS_BUS_PCI, "sysfs.path", root.at("/sys/bus/pci")), &root);
  } catch (const InputError&) {  // a machine with no PCI bus
    return {};
  }
}

std::vector<PcieLink> read_pcie_dump(const Path& file) {
  // libpci takes only bare lines that end in a newline and fit its buffer.
  const std::string text = plain_text(read_input(file, 64_MiB));
  std::string clean;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) {
      clean += lower(trim(line).substr(0, 200)) + '\n';
    }
  }
  const Fd copy = memory_file("lspci", 0);
  checked(write_fully(copy.get(), clean) ? 0 : -1, "copy the dump");
  try {
    const Access access = scan(PCI_ACCESS_DUMP, "dump.name", fmt::format("/proc/self/fd/{}", copy.get()));
    bool whole = access->devices != nullptr;
    for (pci_dev* device = access->devices; device != nullptr; device = device->next) {
      std::array<std::uint8_t, 256> space{};
      whole = whole && pci_read_block(device, 0, space.data(), space.size()) != 0;
    }
    if (!whole) {
      throw InputError("not the output of `sudo lspci -xxxx`, or cut short");
    }
    return links_of(access, nullptr);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file.string(), error.what()));
  }
}

}  // namespace rigcheck
