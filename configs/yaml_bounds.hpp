#pragma once

#include <string>

namespace rigcheck {

// Goes through a YAML text without building it. Throws YAML::Exception for bad syntax, and past the limits on nesting
// and aliases.
void require_bounded_yaml(const std::string& text);

}  // namespace rigcheck
