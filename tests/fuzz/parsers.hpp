#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/random.hpp"

// The parsers that rigcheck has of its own, for libFuzzer and for the seeded property tests alike.
namespace rigcheck {

struct Parser {
  std::string_view name;
  std::vector<std::string> samples;  // which it accepts
  void (*take)(std::string_view input);
};

std::span<const Parser> parsers();

// Takes an input all the way to what the user is shown. False if it was refused with a message. Any other exception is
// a bug, as is a result that breaks one of its rules.
bool accepts(const Parser& parser, std::string_view input);

// One change of a kind that random bytes seldom make: a number, word or line is replaced, repeated or dropped.
std::string damaged(std::string input, Random& random);

}  // namespace rigcheck
