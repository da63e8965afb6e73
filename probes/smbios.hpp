#pragma once

#include <string_view>

#include "probes/dimms.hpp"

namespace rigcheck {

// The structure table inside a `dmidecode --dump-bin` file. Throws InputError.
std::string_view table_in_dump(std::string_view dump);

// The memory devices of a structure table, as far as it is whole.
Firmware parse_smbios_table(std::string_view table);

}  // namespace rigcheck
