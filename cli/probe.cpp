#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/machine.hpp"
#include "cli/output.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {

Action define_probe(CLI::App& command) {
  const CLI::Option* smbios =
      command.add_option("--smbios", "Read DIMMs from a `dmidecode --dump-bin` file")->type_name("FILE");
  const CLI::Option* topology = command.add_option("--topology", "Read the topology from hwloc XML")->type_name("FILE");
  return [=](bool json) {
    // A dump is another machine's, so nothing of this one is mixed in.
    Machine machine = *smbios || *topology ? Machine{} : this_machine(true);
    if (*smbios) {
      machine.ram = read_dimm_dump(smbios->as<std::string>());
    }
    if (*topology) {
      machine.topology = Hwloc::from_xml(topology->as<std::string>()).topology();
    }
    print(json ? probe_json(machine) : machine_text(machine));
    return 0;
  };
}

}  // namespace rigcheck
