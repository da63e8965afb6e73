#pragma once

#include <span>
#include <string>

#include "common/files.hpp"
#include "configs/profile.hpp"

namespace rigcheck {

struct BuiltinProfile {
  std::string_view name;
  std::string_view text;
};

// The configs/*.yaml files, which the build embeds.
std::span<const BuiltinProfile> builtin_profiles();

struct ProfileSource {
  Path file;
  std::string text;
};

// A built-in profile by name, or else a file. Throws InputError.
ProfileSource find_profile(const std::string& name_or_file);

// Throws InputError with the file, the line and what was expected.
Profile parse_profile(const ProfileSource& source, const Catalog& catalog);

}  // namespace rigcheck
