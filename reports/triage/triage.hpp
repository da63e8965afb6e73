#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "reports/triage/log_scanner.hpp"

namespace rigcheck {

struct Quote {
  std::string source;
  std::uint64_t line = 0;
  std::string text;
  std::string meaning;
};

struct TriageResult {
  Cause cause = Cause::kNone;
  Subject subject;
  std::string summary;
  std::vector<Quote> evidence;  // what decides comes first
  std::vector<std::string> next_steps;
};

// Reads logs in one pass and bounded memory, and weighs their clues together.
class Triage {
 public:
  Triage() = default;
  Triage(const Triage&) = delete;
  Triage& operator=(const Triage&) = delete;
  ~Triage() = default;

  // The text that follows is another log's.
  void begin(std::string source, std::uint64_t lines_skipped = 0);
  void feed(std::string_view text) { scanner_.feed(text); }
  // For what is known by other means than a log.
  void add(const Clue& clue);

  TriageResult finish();

 private:
  // Clues that say the same.
  struct Lead {
    Clue clue;
    std::size_t order = 0;
    std::uint64_t count = 0;
    std::vector<Quote> quotes;
  };
  struct Crash {
    Clue clue;
    std::string source;
  };

  static void quote(Lead& lead, const Clue& clue, const std::string& source);
  [[nodiscard]] std::vector<Lead> leads_from_crashes() const;
  [[nodiscard]] std::vector<Lead> weighed_leads() const;

  LogScanner scanner_{[this](const Clue& clue) { add(clue); }};
  std::string source_;
  std::map<std::string, Lead> leads_;
  std::vector<Crash> crashes_;
};

std::vector<std::string> next_steps_for(Cause cause, const Subject& subject);

}  // namespace rigcheck
