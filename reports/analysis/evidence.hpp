// What suspects and comparisons are weighed by: errors that are independent, and each place's share of the work.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reports/analysis/report.hpp"

namespace rigcheck {

using Faults = std::vector<const Fault*>;

// One word of memory: by its physical address, or else by its address in one worker.
using Cell = std::tuple<std::optional<int>, std::optional<int>, std::uint64_t>;
std::optional<Cell> cell_of(const Fault& fault, Bytes unit = 8);

// The first of each burst: of errors from one source that follow each other within `gap`.
Faults first_of_bursts(const Faults& faults, Seconds gap);

// Errors of which none repeats a cell or continues a burst.
Faults independent(const Faults& faults, Seconds gap);

Faults all_errors(const Report& report);

// Takes out the faults that meet a condition.
Faults take_if(Faults& faults, const std::function<bool(const Fault&)>& condition);

// Each CPU's share of the time that one kind of worker, or any, ran for.
std::map<int, double> cpu_shares(const Report& report, std::optional<Kind> kind);

// Each NUMA node's share of the memory that was tested, over time.
std::map<int, double> node_shares(const Report& report);

// The share of the time under load that was spent in stages that meet a condition.
double time_share(const Report& report, const std::function<bool(const Stage&)>& condition);

int loader_workers(const Stage& stage);

}  // namespace rigcheck
