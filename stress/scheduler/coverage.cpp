#include "stress/scheduler/coverage.hpp"

#include <fmt/format.h>

#include <utility>

#include "stress/worker/mourning.hpp"

namespace rigcheck {
namespace {

constexpr double kLeastCpuShare = 0.2;

}  // namespace

Coverage::Coverage(const Board& board) : board_(board), stage_(board.assignment().stage) {
  for (const Task& task : stage_.tasks) {
    paces_.push_back({.work = std::vector<Work>(task.parent ? 0 : task.tests.size())});
  }
}

Seconds Coverage::cpu_time() const {
  Seconds total{};
  for (int task = 0; task < std::ssize(paces_); ++task) {
    total += Seconds(board_.slot(task).cpu_seconds);
  }
  return total;
}

void Coverage::start() { cpu_time_at_start_ = cpu_time(); }

void Coverage::update() {
  const Seconds now = board_.now();
  if (board_.phase() == Phase::kLoading) {
    seconds_ = now;
    cpu_time_ = cpu_time() - cpu_time_at_start_;
  }
  for (int task = 0; task < std::ssize(paces_); ++task) {
    Pace& pace = paces_[task];
    pace.longest_gap = std::max(pace.longest_gap, seconds_ - pace.last_verified);
    for (std::size_t test = 0; test < pace.work.size(); ++test) {
      const Work work = board_.slot(task).counters.at(test).read();
      if (std::exchange(pace.work[test], work) != work) {
        pace.last_verified = now;
      }
    }
  }
}

Progress Coverage::progress() const {
  Progress progress{.time = unix_now(), .seconds = seconds_};
  for (int task = 0; task < std::ssize(paces_); ++task) {
    const Slot& slot = board_.slot(task);
    const std::string workload = name_of(stage_.tasks[task].kind);
    for (std::size_t test = 0; test < paces_[task].work.size(); ++test) {
      if (!slot.counters.at(test).unsupported) {
        progress.work[workload][stage_.tasks[task].tests[test]] += paces_[task].work[test];
      }
    }
    if (const Seconds extra = paces_[task].last_verified - seconds_; extra > Seconds{}) {
      progress.last_checks[workload] = std::max(progress.last_checks[workload], extra);
    }
    if (slot.unlisted_errors > 0) {
      progress.unlisted_errors[workload] += slot.unlisted_errors;
    }
    progress.edges += slot.edges;
    progress.late_edges += slot.late_edges;
  }
  return progress;
}

std::optional<Shortfall> Coverage::judge(int task) const {
  bool has_tests = false;
  for (std::size_t test = 0; test < paces_[task].work.size(); ++test) {
    const TestCounters& counters = board_.slot(task).counters.at(test);
    if (!counters.unsupported && !counters.read().any()) {
      return Shortfall{fmt::format("stage '{}': {} verified nothing in {}; give it more time", stage_.name,
                                   worker_name(stage_, task), stage_.tasks[task].tests[test])};
    }
    has_tests = has_tests || !counters.unsupported;
  }
  if (has_tests && paces_[task].longest_gap > stage_.patience) {
    return Shortfall{fmt::format("stage '{}': {} verified nothing for {}", stage_.name, worker_name(stage_, task),
                                 format_duration(paces_[task].longest_gap))};
  }
  return {};
}

std::vector<Shortfall> Coverage::shortfalls(const std::function<bool(int task)>& ran) const {
  std::vector<Shortfall> found;
  bool everyone_ran = true;
  for (int task = 0; task < std::ssize(paces_); ++task) {
    const auto tests = std::span(board_.slot(task).counters).first(paces_[task].work.size());
    everyone_ran =
        everyone_ran && ran(task) &&
        (tests.empty() || !std::ranges::all_of(tests, [](const auto& test) { return test.unsupported.load(); }));
    if (const auto shortfall = ran(task) ? judge(task) : std::nullopt) {
      found.push_back(*shortfall);
    }
  }
  const Seconds due = seconds_ * stage_.busy_cpus * stage_.shape.loaded_share();
  if (everyone_ran && due > 500ms && cpu_time_ < due * kLeastCpuShare) {
    found.push_back(
        {fmt::format("stage '{}' was starved: its workers got {:.0f}% of their CPUs' time; stop other "
                     "programs, or match a CPU quota with --cpus",
                     stage_.name, 100 * cpu_time_ / due)});
  }
  return found;
}

}  // namespace rigcheck
