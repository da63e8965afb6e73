#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/session.hpp"
#include "probes/dimm_reading.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {
namespace {

struct Dumps {
  std::string smbios;
  std::string topology;
  std::string pci;
  std::vector<std::string> spds;
  bool serials = false;
};

void add_spds(const std::vector<std::string>& files, Firmware& firmware) {
  std::vector<Spd> spds;
  for (const std::string& file : files) {
    const auto spd = read_spd(file);
    if (!spd) {
      throw InputError(file + ": not a whole SPD image of a DDR4 or DDR5 module");
    }
    spds.push_back(*spd);
    if (!firmware.slots_total) {
      firmware.dimms.push_back({.type = fmt::format("DDR{}", spd->generation), .part_number = spd->part_number});
    }
  }
  interpret(firmware.dimms, spds);
}

// A dump is another machine's, so nothing of this one is mixed in.
Machine machine_of(const Dumps& dumps) {
  if (dumps.smbios.empty() && dumps.topology.empty() && dumps.pci.empty() && dumps.spds.empty()) {
    return this_machine(true, dumps.serials);
  }
  Machine machine{.topology = dumps.topology.empty() ? Topology{} : Hwloc::from_xml(dumps.topology).topology(),
                  .firmware = dumps.smbios.empty() ? Firmware{} : read_firmware_dump(dumps.smbios),
                  .pcie = dumps.pci.empty() ? std::vector<PcieLink>{} : read_pcie_dump(dumps.pci)};
  add_spds(dumps.spds, machine.firmware);
  if (!dumps.serials) {
    machine.firmware.forget_serials();
  }
  return machine;
}

}  // namespace

Action define_probe(CLI::App& command) {
  const auto dumps = std::make_shared<Dumps>();
  command.add_option("--smbios", dumps->smbios, "Read board and DIMMs from dmidecode's text, or its --dump-bin file")
      ->type_name("FILE");
  command.add_option("--topology", dumps->topology, "Read the topology from hwloc XML")->type_name("FILE");
  command.add_option("--pci", dumps->pci, "Read PCIe links from the output of `lspci -xxxx`")->type_name("FILE");
  command.add_option("--spd", dumps->spds, "Read rated speeds from images of the modules' SPD")->type_name("FILE");
  command.add_flag("--serials", dumps->serials, "Include the DIMMs' serial numbers");
  return [dumps](bool json) {
    const Machine machine = machine_of(*dumps);
    (json ? print : print_text)(json ? probe_json(machine) : probe_text(machine));
    return 0;
  };
}

}  // namespace rigcheck
