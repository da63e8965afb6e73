#pragma once

#include <sys/types.h>
#include <functional>

#include "common/folder.hpp"
#include "common/handles.hpp"
#include "stress/process/vitals.hpp"

namespace rigcheck {

// A small process that outlives the scheduler by a moment, however that ends. It removes the run's scratch folder
// and ends a journal that has no end. Create it before any thread.
class Guardian {
 public:
  // With no folder, there is no scratch.
  // Given `after_crash`, a crash of this process is journaled as an error. The guardian then calls it, in its own
  // process, to give the report, and this one exits with the status of a fail.
  Guardian(int journal, const Folder& folder, const std::function<void()>& after_crash = {});
  Guardian(const Guardian&) = delete;
  Guardian& operator=(const Guardian&) = delete;
  ~Guardian();

  [[nodiscard]] Folder scratch() const { return folder_.inner(scratch_.filename()); }

 private:
  Folder folder_;
  Path scratch_;
  Fd lifeline_;
  Vitals vitals_{};
  pid_t pid_ = 0;
};

}  // namespace rigcheck
