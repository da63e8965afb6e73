#pragma once

#include "configs/plan.hpp"

namespace rigcheck {

// The cards to test. What is left out goes into the plan: as not tested if it is absent or unwanted, as a shortfall
// if it is there but cannot be used.
std::vector<Gpu> choose_gpus(const GpuSurvey& survey, const Selection& selection, Plan& plan);

}  // namespace rigcheck
