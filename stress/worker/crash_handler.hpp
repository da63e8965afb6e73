#pragma once

#include "stress/worker/board.hpp"

namespace rigcheck {

// From now on a fatal signal fills in `note` before it ends this process.
void record_crashes_in(CrashNote& note);

}  // namespace rigcheck
