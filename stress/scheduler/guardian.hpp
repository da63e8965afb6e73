#pragma once

#include <sys/types.h>

#include "common/folder.hpp"
#include "common/handles.hpp"

namespace rigcheck {

// A small process that outlives the scheduler by a moment, however that ends. It removes the run's scratch folder
// and ends a journal that has no end. Create it before any thread.
class Guardian {
 public:
  // With no folder, there is no scratch.
  Guardian(int journal, const Folder& folder);
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();

  [[nodiscard]] Folder scratch() const { return folder_.inner(scratch_.filename()); }

 private:
  Folder folder_;
  Path scratch_;
  Fd lifeline_;
  pid_t pid_ = 0;
};

}  // namespace rigcheck
