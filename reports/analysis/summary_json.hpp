#pragma once

#include "common/json.hpp"
#include "reports/analysis/comparison.hpp"

namespace rigcheck {

RIGCHECK_JSON(RunSummary, host, verdict, ram_mts, error_count, events, seconds, suspect, setup, likeness,
              errors_by_workload, work, rates, temperatures)

}  // namespace rigcheck
