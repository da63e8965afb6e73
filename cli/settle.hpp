#pragma once

namespace rigcheck {

// Undoes what the process inherited, or its libraries did while loading, that would spoil a run.
void settle_process();

}  // namespace rigcheck
