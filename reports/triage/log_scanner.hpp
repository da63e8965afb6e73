#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reports/triage/log_rules.hpp"

namespace rigcheck {

// Finds the clues in a stream of text, in bounded memory. Prefixes, colour codes, progress bars and stray bytes do not
// matter, because a rule may match anywhere in a line.
class LogScanner {
 public:
  using Take = std::function<void(Clue clue)>;

  // Past `most_of_each` lines of one rule, only ever fewer are read, so that a flood costs little more than other text.
  explicit LogScanner(Take take, std::uint64_t most_of_each = 5000)
      : take_(std::move(take)), most_of_each_(most_of_each) {}

  void feed(std::string_view text);  // cut anywhere
  // Ends one text. The next begins at this line of its own.
  void finish(std::uint64_t next_line = 1);

 private:
  void scan(std::string_view line);
  void match(std::string_view line);

  Take take_;
  std::uint64_t most_of_each_;
  std::string unfinished_;
  std::string cleaned_;
  std::vector<std::pair<std::size_t, std::size_t>> candidates_;  // rule and position
  std::vector<std::uint64_t> hits_ = std::vector<std::uint64_t>(log_rules().size());
  std::uint64_t line_ = 1;
};

}  // namespace rigcheck
