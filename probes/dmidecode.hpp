#pragma once

#include "probes/dimms.hpp"

namespace rigcheck {

// dmidecode's text, whole or of some types, from any version. Throws InputError.
Firmware parse_dmidecode(std::string_view text);

}  // namespace rigcheck
