#pragma once

#include "reports/analysis/report.hpp"

namespace rigcheck {

constexpr auto kRamSpeed = "RAM speed";  // in RunSummary::setup

// What a comparison needs of one run.
struct RunSummary {
  std::string folder;
  std::string host;
  Verdict verdict = Verdict::kInconclusive;
  std::optional<int> ram_mts;
  std::uint64_t error_count = 0;
  std::size_t events = 0;  // see events_of
  Seconds seconds{};
  std::string suspect;
  std::map<std::string, std::string> setup;
  std::string likeness;  // runs that share it should be equally fast and hot
  std::map<std::string, std::uint64_t> errors_by_workload;
  std::map<Kind, double> work;                 // see main_amount
  std::map<std::string, double> rates;         // by workload, of a run that passed
  std::map<std::string, double> temperatures;  // the highest, by part
};

RunSummary summarise(const Report& report);

struct Comparison {
  // Runs taken together.
  struct Group {
    std::string name;
    std::optional<int> ram_mts;  // of its first run
    std::size_t runs = 0;
    std::uint64_t error_count = 0;
    std::size_t events = 0;
    double exposure = 0;  // in `unit`
    Seconds seconds{};
  };
  struct Difference {
    std::string what;
    std::vector<std::string> values;  // for each run
  };

  std::vector<RunSummary> runs;
  std::string unit;         // of verified work, of the kind that had most errors
  std::vector<Group> each;  // run alone
  std::vector<Group> by_ram_speed;
  std::vector<Difference> differences;
  std::vector<std::string> outliers;
  std::string conclusion;
};

Comparison compare_runs(std::vector<RunSummary> runs);

// Hosts that failed, or are slow or hot among their like.
std::vector<std::string> find_outliers(const std::vector<RunSummary>& runs);

}  // namespace rigcheck
