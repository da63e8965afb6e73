#pragma once

#include <cstdlib>

#include "probes/machine.hpp"
#include "stress/gpu/survey.hpp"

namespace rigcheck {

inline Machine this_machine(bool with_gpus) {
  const char* root = secure_getenv("RIGCHECK_SYSTEM_ROOT");
  return probe_machine(SystemRoot(root == nullptr ? "/" : root), Hwloc::this_machine().topology(),
                       with_gpus ? survey_gpus() : GpuSurvey{});
}

}  // namespace rigcheck
