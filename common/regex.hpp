#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace rigcheck {

// An RE2 expression over bytes, in any letter case. Its time is linear in the text, whatever that holds.
class Regex {
 public:
  Regex(const char* pattern);  // NOLINT(google-explicit-constructor): tables are made of them

  // Where it first matches: the whole, then each group. A group that took no part is empty.
  [[nodiscard]] std::optional<std::vector<std::string_view>> find(std::string_view text) const;
  [[nodiscard]] bool occurs_in(std::string_view text) const;
  // The first group of the first match, or nothing.
  [[nodiscard]] std::string_view group(std::string_view text) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace rigcheck
