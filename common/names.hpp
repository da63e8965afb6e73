#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rigcheck {

// An enum gets names by declaring `names(Enum)` beside it: an array of them, in the enumerators' order.
template <class Enum>
concept Named = requires(Enum value) { names(value).size(); };

template <class... Text>
constexpr auto name_list(Text... text) {
  return std::array{std::string_view(text)...};
}

template <Named Enum>
std::string name_of(Enum value) {
  return std::string(names(value).at(static_cast<std::size_t>(value)));
}

template <Named Enum>
std::vector<Enum> all_of() {
  std::vector<Enum> values;
  values.reserve(names(Enum{}).size());
  for (std::size_t index = 0; index < names(Enum{}).size(); ++index) {
    values.push_back(static_cast<Enum>(index));
  }
  return values;
}

template <Named Enum>
std::optional<Enum> from_name(std::string_view name) {
  const auto all = names(Enum{});
  const auto found = std::ranges::find(all, name);
  return found == all.end() ? std::nullopt : std::optional(static_cast<Enum>(found - all.begin()));
}

}  // namespace rigcheck
