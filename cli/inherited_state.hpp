#pragma once

namespace rigcheck {

// Undoes what the process inherited, or its libraries did while loading, that would spoil a run.
void reset_inherited_state();

}  // namespace rigcheck
