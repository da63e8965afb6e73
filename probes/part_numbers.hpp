#pragma once

#include <optional>
#include <string_view>

namespace rigcheck {

struct Rating {
  int mts = 0;
  bool by_profile = false;  // a kit that reaches it only with XMP or EXPO
};

// The speed that a module is sold for, by its maker's scheme of part numbers.
std::optional<Rating> rating_of(std::string_view part_number);

// 2134 and 2666 are ways to write the steps 2133 and 2667.
int nominal_speed(int mts);

}  // namespace rigcheck
