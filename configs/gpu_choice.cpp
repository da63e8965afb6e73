#include "configs/gpu_choice.hpp"

#include <fmt/format.h>

#include "common/errors.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

std::vector<Gpu> listed_gpus(const GpuSurvey& survey, const std::vector<int>& wanted, Plan& plan) {
  if (wanted.back() >= std::ssize(survey.gpus)) {
    throw InputError(
        fmt::format("--gpus: there is no GPU {}; CUDA offers {}", wanted.back(), counted(survey.gpus.size(), "GPU")));
  }
  std::vector<Gpu> chosen;
  for (const Gpu& gpu : survey.gpus) {
    if (contains(wanted, gpu.id.index)) {
      chosen.push_back(gpu);
    } else {
      plan.not_tested.push_back({fmt::format("gpu {}", gpu.id.index), "left out by --gpus"});
    }
  }
  return chosen;
}

void note_missing_cards(const GpuSurvey& survey, Plan& plan) {
  for (const std::string& card : survey.cards_on_bus) {
    if (std::ranges::any_of(survey.gpus, [&](const Gpu& gpu) { return gpu.id.pci_address == card; })) {
      continue;
    }
    if (survey.restricted) {
      plan.not_tested.push_back({"gpu at " + card, "hidden by CUDA_VISIBLE_DEVICES"});
    } else {
      plan.shortfalls.push_back(
          {fmt::format("the NVIDIA card at {} is not offered by CUDA; check `nvidia-smi` and "
                       "`dmesg`, or name the cards to test with --gpus",
                       card)});
    }
  }
}

}  // namespace

std::vector<Gpu> choose_gpus(const GpuSurvey& survey, const Selection& selection, Plan& plan) {
  const auto& wanted = selection.gpus;
  if (wanted && wanted->empty()) {
    plan.not_tested.push_back({"gpu", "left out by --gpus none"});
    return {};
  }
  if (survey.gpus.empty() && !survey.hidden && (survey.has_driver || !survey.cards_on_bus.empty())) {
    plan.not_tested.push_back({"gpu", "it is present but cannot be used"});
    plan.shortfalls.push_back({fmt::format(
        "an NVIDIA card is present but cannot be used: {}; or leave it out with --gpus none", survey.problem)});
    return {};
  }
  if (wanted) {
    return listed_gpus(survey, *wanted, plan);
  }
  if (survey.gpus.empty()) {
    const char* why = survey.hidden ? "hidden by CUDA_VISIBLE_DEVICES" : "no NVIDIA GPU found";
    plan.not_tested.push_back({"gpu", why});
    if (selection.gpu_required) {
      plan.shortfalls.push_back({fmt::format("--gpus all asks for GPUs, and there is none to test: {}", why)});
    }
  } else {
    note_missing_cards(survey, plan);
  }
  return survey.gpus;
}

}  // namespace rigcheck
