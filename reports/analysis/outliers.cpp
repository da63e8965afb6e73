#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "common/text.hpp"
#include "reports/analysis/comparison.hpp"

namespace rigcheck {
namespace {

constexpr std::size_t kLeastAlike = 4;

double median(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + (std::ssize(values) / 2));
  return values[values.size() / 2];
}

// Far from the median both by the others' spread and by an amount that matters.
void add_outliers(const std::string& measure, const std::vector<const RunSummary*>& alike,
                  std::vector<std::string>& found) {
  std::vector<double> values;
  std::ranges::transform(alike, std::back_inserter(values),
                         [&](const RunSummary* run) { return run->measures.at(measure); });
  const double usual = median(values);
  std::ranges::for_each(values, [&](double& value) { value = std::abs(value - usual); });
  const double spread = 6 * median(values);
  for (const RunSummary* run : alike) {
    const double value = run->measures.at(measure);
    if (measure.ends_with("temperature") && value - usual > std::max(spread, 10.0)) {
      found.push_back(fmt::format("{} is hot: its {} reached {:.0f} C, and like machines' {:.0f} C", run->host, measure,
                                  value, usual));
    } else if (measure.ends_with("rate") && usual - value > std::max(spread, 0.1 * usual)) {
      found.push_back(fmt::format("{} is slow: its {} is {:.0f}% below that of like machines", run->host, measure,
                                  100 * (1 - (value / usual))));
    }
  }
}

}  // namespace

std::vector<std::string> find_outliers(const std::vector<RunSummary>& runs) {
  std::vector<std::string> found;
  std::map<std::pair<std::string, std::string>, std::vector<const RunSummary*>> groups;
  for (const RunSummary& run : runs) {
    if (run.verdict == Verdict::kFail) {
      found.push_back(fmt::format("{} failed, with {}; first suspect: {}", run.host, counted(run.error_count, "error"),
                                  run.suspect));
    } else if (run.verdict == Verdict::kInconclusive) {
      found.push_back(fmt::format("{} was inconclusive; see `rigcheck report {}`", run.host, run.folder));
    }
    for (const auto& [measure, value] : run.measures) {
      groups[{run.likeness, measure}].push_back(&run);
    }
  }
  for (const auto& [group, alike] : groups) {
    if (alike.size() >= kLeastAlike) {
      add_outliers(group.second, alike, found);
    }
  }
  return found;
}

}  // namespace rigcheck
