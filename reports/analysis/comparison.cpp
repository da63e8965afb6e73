#include "reports/analysis/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <set>

#include "common/text.hpp"
#include "reports/analysis/statistics.hpp"

namespace rigcheck {
namespace {

using Group = Comparison::Group;
using Runs = std::vector<RunSummary>;
constexpr double kSignificant = 0.05;  // the usual bar; the advice that follows from it costs only another run

// Errors are weighed against the work of the kind that found most, if every run did some. Otherwise against time.
std::optional<Kind> yardstick(const Runs& runs) {
  std::map<std::string, std::uint64_t> errors;
  for (const RunSummary& run : runs) {
    for (const auto& [workload, count] : run.errors_by_workload) {
      errors[workload] += count;
    }
  }
  const auto most = std::ranges::max_element(errors, {}, [](const auto& entry) { return entry.second; });
  const auto kind = most == errors.end() ? std::nullopt : from_name<Kind>(most->first);
  return kind && std::ranges::all_of(
                     runs, [&](const RunSummary& run) { return run.work.contains(*kind) && run.work.at(*kind) > 0; })
             ? kind
             : std::nullopt;
}

struct Unit {
  const char* name;
  double size;
};

Unit unit_of(std::optional<Kind> kind) {
  return kind ? Unit{info_of(*kind).rate_unit, info_of(*kind).rate_unit_size} : Unit{"hour", 3600};
}

std::vector<Group> grouped(const Runs& runs, const std::function<std::string(const RunSummary&)>& name_of_run) {
  const auto kind = yardstick(runs);
  std::vector<Group> groups;
  std::map<std::string, std::size_t> places;
  for (const RunSummary& run : runs) {
    const auto [place, fresh] = places.try_emplace(name_of_run(run), groups.size());
    Group& group =
        fresh ? groups.emplace_back(Group{.name = place->first, .ram_mts = run.ram_mts}) : groups[place->second];
    ++group.runs;
    group.error_count += run.error_count;
    group.events += run.events;
    group.exposure += (kind ? run.work.at(*kind) : run.seconds.count()) / unit_of(kind).size;
    group.seconds += run.seconds;
  }
  return groups;
}

std::vector<Comparison::Difference> differences_of(const Runs& runs) {
  std::vector<Comparison::Difference> found;
  for (const auto& [what, unused] : runs.front().setup) {
    Comparison::Difference difference{.what = what};
    std::set<std::string> known;  // what one run could not read is no change
    for (const RunSummary& run : runs) {
      difference.values.push_back(run.setup.at(what));
      known.insert(difference.values.back());
    }
    known.erase("");
    if (known.size() > 1) {
      found.push_back(difference);
    }
  }
  return found;
}

// If both had one rate, each event would fall to a group in proportion to its work.
double chance_of(const Group& worse, const Group& better, double more_exposure = 0) {
  return chance_of_at_least(worse.events, worse.events + better.events,
                            worse.exposure / (worse.exposure + better.exposure + more_exposure));
}

std::string time_still_needed(const Group& worse, const Group& better) {
  if (better.events > 0 || better.exposure <= 0) {
    return fmt::format("run each {} more", format_duration(2 * std::max(worse.seconds, better.seconds)));
  }
  const double needed = worse.exposure * (std::pow(kSignificant, -1.0 / static_cast<double>(worse.events)) - 1);
  return fmt::format("run {} more {}",
                     format_duration(std::max<Seconds>(better.seconds * ((needed / better.exposure) - 1), 1s)),
                     better.name);
}

std::string weigh(std::vector<Group> groups) {
  std::ranges::stable_sort(groups, std::greater(), [](const Group& group) {
    return static_cast<double>(group.events) / std::max(group.exposure, 1e-12);
  });
  const Group& worse = groups.front();
  const Group& better = groups.back();
  const double chance = std::min(1.0, chance_of(worse, better) * static_cast<double>(groups.size() - 1));
  std::string text = better.events == 0 ? fmt::format("errors {}, none {}", worse.name, better.name)
                                        : fmt::format("errors both {} and {}", worse.name, better.name);
  if (chance < kSignificant) {
    return fmt::format("{}{}, which chance would give {}{}", text, better.events == 0 ? "" : ", but more " + worse.name,
                       how_often(chance), better.events == 0 ? "" : "; neither is stable");
  }
  if (better.events > 0) {
    return text + ", at rates that chance could explain; neither is stable";
  }
  if (worse.error_count > worse.events) {
    text += fmt::format("; the {} errors are {} (a stuck cell or a burst counts once)", worse.error_count,
                        counted(worse.events, "separate event"));
  }
  return fmt::format("{}; too short to tell, since chance would give that {}: {}", text, how_often(chance),
                     time_still_needed(worse, better));
}

std::string conclude_for_one_machine(const Comparison& comparison) {
  const Runs& runs = comparison.runs;
  const Group all = grouped(runs, [](const RunSummary&) { return ""; }).front();
  if (all.error_count == 0) {
    const auto doubtful = std::ranges::count(runs, Verdict::kInconclusive, &RunSummary::verdict);
    return fmt::format("no errors in any run, in {} of load{}", format_duration(all.seconds),
                       doubtful > 0 ? fmt::format("; {} did not go as planned", counted(doubtful, "run")) : "");
  }
  std::vector<std::string> changed;
  std::ranges::transform(comparison.differences, std::back_inserter(changed), &Comparison::Difference::what);
  const auto groups = grouped(runs, [&](const RunSummary& run) {
    std::vector<std::string> parts;
    parts.reserve(changed.size());
    for (const std::string& what : changed) {
      parts.push_back(what == kRamSpeed ? "at " + run.setup.at(what)
                                        : fmt::format("with {} {}", what, run.setup.at(what)));
    }
    return changed.empty() ? "in " + run.folder : join(parts, " ");
  });
  std::string text = groups.size() > 1 ? weigh(groups) : "errors in this run, and there is no other to set it against";
  if (changed.size() > 1) {
    text += fmt::format(". Several things changed at once ({}), so the runs cannot tell which of them matters",
                        join(changed));
  } else if (changed.empty() && groups.size() > 1) {
    text += ". Nothing that rigcheck can read differs between the runs";
  }
  return text;
}

}  // namespace

Comparison compare_runs(std::vector<RunSummary> runs) {
  Comparison comparison{.runs = std::move(runs)};
  const Runs& all = comparison.runs;
  comparison.unit = unit_of(yardstick(all)).name;
  comparison.each = grouped(all, [](const RunSummary& run) { return run.folder; });
  comparison.by_ram_speed =
      grouped(all, [](const RunSummary& run) { return run.ram_mts ? run.setup.at(kRamSpeed) : "unknown"; });
  comparison.differences = differences_of(all);
  const std::size_t hosts = grouped(all, [](const RunSummary& run) { return run.host; }).size();
  if (hosts == 1) {
    comparison.conclusion = conclude_for_one_machine(comparison);
    return comparison;
  }
  comparison.outliers = find_outliers(all);
  std::vector<std::string> failed;
  for (const RunSummary& run : all) {
    if (run.verdict == Verdict::kFail && !contains(failed, run.host)) {
      failed.push_back(run.host);
    }
  }
  const auto doubtful = std::ranges::count(all, Verdict::kInconclusive, &RunSummary::verdict);
  const auto odd =
      std::ssize(comparison.outliers) - doubtful - std::ranges::count(all, Verdict::kFail, &RunSummary::verdict);
  comparison.conclusion = fmt::format("{} of {} hosts failed{}{}; {} inconclusive, {} slow or hot", failed.size(),
                                      hosts, failed.empty() ? "" : ": ", join(failed), doubtful, odd);
  return comparison;
}

}  // namespace rigcheck
