#pragma once

#include "stress/memory/pattern_loop.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

// Whole pages, with what they should hold. Each wrong word is reported once, and put right.
struct Block {
  std::span<std::uint64_t> words;
  Fill fill;
  int writer = 0;  // the CPU
  Seconds written{};

  void write(Context& context, const Fill& next);
  void now_holds(Context& context, const Fill& next);  // after a write by other means
  Work check(Context& context, std::string_view step) const;
  Work rewrite(Context& context, const Fill& next, Trip how = {});

  // False if `seen`, which was read from `word`, is wrong.
  bool check_word(Context& context, std::string_view step, std::uint64_t& word, std::uint64_t seen) const;
};

// The passes of a memory test: each of the profile's patterns in turn, with its inverse.
class PatternSchedule {
 public:
  PatternSchedule(std::span<const Pattern> patterns, std::uint64_t key);
  Fill next();

 private:
  std::vector<Fill> fills_;
  std::size_t current_ = 0;
};

}  // namespace rigcheck
