// Each place's share of the work, against which its errors are weighed.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reports/analysis/report.hpp"

namespace rigcheck {

// Each CPU's share of the time that one kind of worker, or any, ran for.
std::map<int, double> cpu_shares(const Report& report, std::optional<Kind> kind);

// Each NUMA node's share of the memory that was tested, over time.
std::map<int, double> node_shares(const Report& report);

// The share of the time under load that was spent in stages that meet a condition.
double time_share(const Report& report, const std::function<bool(const Stage&)>& condition);

int loader_workers(const Stage& stage);

}  // namespace rigcheck
