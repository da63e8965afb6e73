#pragma once

#include <cstdint>

namespace rigcheck::x86 {

// The design of the core that this thread is on: its model and stepping, and whether it is a P or an E core.
// Cores of one design give the same bits for every instruction, even where the manuals leave a result open.
std::uint64_t core_design();

// Whether a thread may be moved between P and E cores and not be told, as under WSL2 on a hybrid processor.
bool designs_may_be_hidden();

// FMA4, XOP and TBM, which came and went with that design.
bool has_bulldozer_extensions();

}  // namespace rigcheck::x86
