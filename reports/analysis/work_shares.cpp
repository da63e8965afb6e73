#include "reports/analysis/work_shares.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

namespace rigcheck {
namespace {

std::map<int, double> normalised(std::map<int, double> amounts) {
  double total = 0;
  for (const auto& [place, amount] : amounts) {
    total += amount;
  }
  for (auto& [place, amount] : amounts) {
    amount = total > 0 ? amount / total : 0;
  }
  return amounts;
}

void for_each_task(const Report& report, const std::function<void(const Stage&, const Task&, Seconds)>& visit) {
  for (std::size_t index = 0; index < report.stages.size(); ++index) {
    const Stage& stage = report.start.plan.stages[index];
    for (const Task& task : stage.tasks) {
      visit(stage, task, report.stages[index].seconds);
    }
  }
}

}  // namespace

std::map<int, double> cpu_shares(const Report& report, std::optional<Kind> kind) {
  std::map<int, double> seconds;
  for_each_task(report, [&](const Stage& stage, const Task& task, Seconds time) {
    if (kind && task.kind != kind) {
      return;
    }
    const std::vector<int>& route = stage.routes[task.route];
    const Seconds lap = stage.shape.dwell * route.size();
    const double laps = std::floor(time / lap);
    for (std::size_t step = 0; step < route.size(); ++step) {
      const Seconds in_last_lap =
          std::clamp(time - (laps * lap) - (step * stage.shape.dwell), Seconds{}, stage.shape.dwell);
      seconds[route[(task.route_offset + step) % route.size()]] +=
          ((laps * stage.shape.dwell) + in_last_lap).count() * stage.shape.loaded_share();
    }
  });
  return normalised(seconds);
}

std::map<int, double> node_shares(const Report& report) {
  std::map<int, double> amounts;
  for_each_task(report, [&](const Stage& /*stage*/, const Task& task, Seconds time) {
    for (const int node : task.memory_nodes) {
      amounts[node] +=
          time.count() * static_cast<double>(task.memory_bytes) / static_cast<double>(task.memory_nodes.size());
    }
  });
  return normalised(amounts);
}

double time_share(const Report& report, const std::function<bool(const Stage&)>& condition) {
  std::map<int, double> seconds;
  for (std::size_t index = 0; index < report.stages.size(); ++index) {
    const Stage& stage = report.start.plan.stages[index];
    seconds[condition(stage) ? 1 : 0] += report.stages[index].seconds.count() * stage.shape.loaded_share();
  }
  return normalised(seconds)[1];
}

int loader_workers(const Stage& stage) {
  return static_cast<int>(
      std::ranges::count_if(stage.tasks, [](const Task& task) { return task.kind == Kind::kLoader && task.parent; }));
}

}  // namespace rigcheck
