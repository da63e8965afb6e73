#include "common/regex.hpp"

#include <re2/re2.h>

#include <stdexcept>

namespace rigcheck {

Regex::Regex(const char* pattern) {
  RE2::Options options(RE2::Latin1);
  options.set_case_sensitive(false);
  compiled_ = std::make_shared<RE2>(pattern, options);
  if (!compiled_->ok()) {
    throw std::logic_error(compiled_->error());
  }
}

std::optional<std::vector<std::string_view>> Regex::find(std::string_view text) const {
  std::vector<re2::StringPiece> pieces(1 + compiled_->NumberOfCapturingGroups());
  if (!compiled_->Match({text.data(), text.size()}, 0, text.size(), RE2::UNANCHORED, pieces.data(),
                        static_cast<int>(pieces.size()))) {
    return {};
  }
  std::vector<std::string_view> groups;
  groups.reserve(pieces.size());
  for (const re2::StringPiece& piece : pieces) {
    groups.emplace_back(piece.data(), piece.size());
  }
  return groups;
}

bool Regex::occurs_in(std::string_view text) const { return RE2::PartialMatch({text.data(), text.size()}, *compiled_); }

std::string_view Regex::group(std::string_view text) const {
  const auto groups = find(text);
  return groups ? groups->at(1) : "";
}

}  // namespace rigcheck
