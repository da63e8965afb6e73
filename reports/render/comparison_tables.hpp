#pragma once

#include "reports/analysis/comparison.hpp"
#include "reports/render/sections.hpp"

namespace rigcheck {

struct Table {
  std::string title;
  Lines head;
  std::vector<Lines> rows;
};

// Runs that failed come first if there are more than `most_runs`, and the rest are left out.
std::vector<Table> comparison_tables(const Comparison& comparison, std::size_t most_runs);

}  // namespace rigcheck
