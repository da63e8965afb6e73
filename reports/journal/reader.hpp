#pragma once

#include <functional>

#include "common/files.hpp"
#include "reports/journal/records.hpp"

namespace rigcheck {

// Streams a journal's records, the start first. A line cut off by a crash is passed over; a damaged one becomes a
// Shortfall, since it may have held an error. Throws InputError if the file is not a journal.
void read_journal(const Path& file, const std::function<void(const Record&)>& take);

RunStart read_start(const Path& file);

}  // namespace rigcheck
