#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "reports/analysis/comparison.hpp"

namespace rigcheck {
namespace {

constexpr std::size_t kLeastAlike = 4;  // with fewer, one bad host moves the median
constexpr double kDeviations = 6;       // times the median deviation, which is four standard deviations
// Healthy machines of one model differ by less.
constexpr double kLeastDegrees = 10;
constexpr double kLeastSlowdown = 0.1;

using Measures = std::map<std::string, double> RunSummary::*;

double median(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + (std::ssize(values) / 2));
  return values[values.size() / 2];
}

// Far from the median both by the others' spread and by an amount that matters.
void add_outliers(Measures measures, const std::string& measure, const std::vector<const RunSummary*>& alike,
                  std::vector<std::string>& found) {
  std::vector<double> values;
  std::ranges::transform(alike, std::back_inserter(values),
                         [&](const RunSummary* run) { return (run->*measures).at(measure); });
  const double usual = median(values);
  std::ranges::for_each(values, [&](double& value) { value = std::abs(value - usual); });
  const double spread = kDeviations * median(values);
  for (const RunSummary* run : alike) {
    const double value = (run->*measures).at(measure);
    if (measures == &RunSummary::temperatures && value - usual > std::max(spread, kLeastDegrees)) {
      found.push_back(fmt::format("{} is hot: its {} temperature reached {:.0f} C, and like machines' {:.0f} C",
                                  run->host, measure, value, usual));
    } else if (measures == &RunSummary::rates && usual - value > std::max(spread, kLeastSlowdown * usual)) {
      found.push_back(fmt::format("{} is slow: its {} rate is {:.0f}% below that of like machines", run->host, measure,
                                  100 * (1 - (value / usual))));
    }
  }
}

}  // namespace

std::vector<std::string> find_outliers(const std::vector<RunSummary>& runs) {
  std::vector<std::string> found;

  for (const RunSummary& run : runs) {
    if (run.verdict == Verdict::kFail) {
      found.push_back(fmt::format("{} failed, with {}; first suspect: {}", run.host, counted(run.error_count, "error"),
                                  run.suspect));
    } else if (run.verdict == Verdict::kInconclusive) {
      found.push_back(fmt::format("{} was inconclusive; see `rigcheck report {}`", run.host, run.folder));
    }
  }
  for (const Measures measures : {&RunSummary::rates, &RunSummary::temperatures}) {
    std::map<std::pair<std::string, std::string>, std::vector<const RunSummary*>> groups;
    for (const RunSummary& run : runs) {
      for (const auto& [measure, value] : run.*measures) {
        groups[{run.likeness, measure}].push_back(&run);
      }
    }
    for (const auto& [group, alike] : groups) {
      if (alike.size() >= kLeastAlike) {
        add_outliers(measures, group.second, alike, found);
      }
    }
  }
  return found;
}

}  // namespace rigcheck
