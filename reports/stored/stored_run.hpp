// Runs as they lie in their folders.
#pragma once

#include "probes/system_root.hpp"
#include "reports/analysis/analysis.hpp"
#include "reports/analysis/comparison.hpp"

namespace rigcheck {

// `path` is a run's folder or its journal. On the machine that made it, an abandoned journal is given an end, with
// what became of the run: see CutOff. Throws InputError.
Analysis open_run(const Path& path, const SystemRoot& root);

// What a comparison needs. Days of journal take seconds to read, so it comes from report.json if that is this
// version's report of the journal as it stands.
RunSummary read_summary(const Path& path, std::string_view version, const SystemRoot& root);

// Folders beside this one that hold such a journal.
std::vector<Path> unfinished_runs_beside(const Path& folder, const SystemRoot& root);

}  // namespace rigcheck
