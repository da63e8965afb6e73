#pragma once

#include "stress/memory/pattern_loop.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

// Whole pages, with what they should hold. Each wrong word is reported once, and put right.
struct Block {
  std::span<std::uint64_t> words;
  Fill fill;
  std::optional<int> writer;  // the CPU, while it could be the cause of a wrong word
  Seconds written{};
  // Set where forked processes share the words, so that they all give a wrong one the same origin.
  std::optional<std::uint64_t> inherited_as;

  void write(Context& context, const Fill& next);
  void now_holds(Context& context, const Fill& next);  // after a write by other means
  Work check(Context& context, Step step) const;
  Work rewrite(Context& context, const Fill& next, Trip how = {});

  // False if `seen`, which was read from `word`, is wrong.
  bool check_word(Context& context, Step step, std::uint64_t& word, std::uint64_t seen) const;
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
