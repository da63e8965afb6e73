#pragma once

#include <functional>

#include "stress/process/vitals.hpp"

namespace rigcheck {

// From now on a fatal signal fills in vitals.crash before it ends this process. If it is a fault, the note also goes
// up `channel` at once, since a busy parent may not look for seconds, and then `after_fault` is called.
void report_crashes(Vitals& vitals, int task, int channel, std::function<void()> after_fault);

void stop_reporting_crashes();

}  // namespace rigcheck
