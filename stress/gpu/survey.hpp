#pragma once

#include "probes/gpus.hpp"

namespace rigcheck {

// Asks CUDA for its cards from a helper process, so that a driver that hangs or crashes costs only a time-out.
GpuSurvey survey_gpus();

// The helper's side.
void answer_gpu_survey(int socket);

}  // namespace rigcheck
