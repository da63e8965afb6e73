#include "stress/gpu/survey.hpp"

#include <cstdlib>

#include "probes/machine_json.hpp"
#include "stress/process/helper.hpp"
#include "stress/process/socket.hpp"

#ifdef RIGCHECK_CUDA
#include "stress/gpu/cuda/driver.hpp"
#endif

namespace rigcheck {
namespace {

constexpr Seconds kPatience = 90s;  // without persistence mode, a driver takes seconds to wake each card

#ifndef RIGCHECK_CUDA
GpuSurvey list_cards() {
  return {.problem = "this rigcheck was built without the CUDA toolkit; install it (12 or later) and build again"};
}
#endif

}  // namespace

GpuSurvey survey_gpus() {
  GpuSurvey survey{.problem = "NVIDIA's driver hung or crashed when asked for its cards; see `dmesg`, and reboot",
                   .has_driver = true};
  Helper helper("gpu-survey", {}, {});
  for (const Seconds deadline = monotonic_now() + kPatience; !helper.ended() && monotonic_now() < deadline;) {
    readable(std::array{helper.socket()}, deadline - monotonic_now());
    if (const auto answer = helper.receive()) {
      survey = Json::parse(answer->text());
    }
  }
  const char* visible = secure_getenv("CUDA_VISIBLE_DEVICES");
  // The second is how a container is given some of the cards.
  survey.restricted = visible != nullptr || secure_getenv("NVIDIA_VISIBLE_DEVICES") != nullptr;
  survey.hidden = visible != nullptr && survey.gpus.empty() && (survey.hidden || *visible == '\0' || *visible == '-');
  return survey;
}

void answer_gpu_survey(int socket) {
  const std::string answer = to_text(list_cards());
  send_packet(socket, std::as_bytes(std::span(answer)));
}

}  // namespace rigcheck
