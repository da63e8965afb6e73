#pragma once

#include "configs/profile.hpp"

namespace rigcheck {

// Keeps Highway's run-time dispatch from choosing anything wider.
void cap_vectors(Isa isa);

}  // namespace rigcheck
