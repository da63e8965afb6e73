#pragma once

#include "reports/analysis/analysis.hpp"
#include "reports/render/sections.hpp"

namespace rigcheck {

// What a run is doing just now: on one line for a log, and on several for a terminal.
std::string progress_line(const Analysis& analysis, const Progress& progress);
Lines live_lines(const Analysis& analysis, const Progress& progress);

}  // namespace rigcheck
