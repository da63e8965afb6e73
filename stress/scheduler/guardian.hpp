#pragma once

#include <sys/types.h>

#include "common/files.hpp"
#include "common/handles.hpp"

namespace rigcheck {

// A small process that outlives the scheduler by a moment, however that ends. It removes the run's scratch folder
// and ends a journal that has no end. Create it before any thread.
class Guardian {
 public:
  // With no folder, there is no scratch.
  Guardian(int journal, const Path& folder);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();

  [[nodiscard]] const Path& scratch() const { return scratch_; }

 private:
  Path scratch_;
  Fd lifeline_;
  pid_t pid_ = 0;
};

}  // namespace rigcheck
