#pragma once

#include "reports/analysis/report.hpp"

namespace rigcheck {

// The next trial of `rigcheck diagnose`, from those so far and the time that is left. A pure function.
// It starts with the heaviest mix. Once something has failed, trials that seek the smallest failing worker count take
// turns with trials of one workload, core, node or GPU: faults come in bursts, so no arm gets a stretch to itself.
// Throws Obstacle if the machine cannot hold the trial.
std::optional<Stage> next_trial(const Report& report, const Catalog& catalog, Seconds left);

}  // namespace rigcheck
