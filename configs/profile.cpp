#include "configs/profile.hpp"

#include <fmt/format.h>

#include "common/errors.hpp"
#include "common/files.hpp"
#include "common/text.hpp"

namespace rigcheck {

Seconds Profile::duration() const {
  Seconds total{};
  for (const StageProfile& stage : stages) {
    total += stage.duration;
  }
  return total;
}

bool Profile::uses(Kind kind) const {
  return std::ranges::any_of(stages, [&](const StageProfile& stage) { return stage.workloads.contains(kind); });
}

WorkloadProfile default_workload(Kind kind, const Catalog& catalog) {
  WorkloadProfile workload;
  for (const TestInfo& test : catalog) {
    if (test.kind == kind && test.by_default) {
      workload.tests.emplace_back(test.name);
    }
  }
  return workload;
}

Profile apply_overrides(Profile profile, const Overrides& overrides, const Catalog& catalog) {
  if (!overrides.only.empty()) {
    StageProfile stage{.duration = profile.duration()};
    for (const Kind kind : overrides.only) {
      stage.workloads[kind] = default_workload(kind, catalog);
    }
    for (const auto& [kind, workload] : stage.workloads) {
      stage.name += (stage.name.empty() ? "" : "+") + name_of(kind);
    }
    profile = {.name = "only-" + stage.name, .stages = {stage}};
  }
  const double scale = overrides.duration ? *overrides.duration / profile.duration() : 1;
  for (StageProfile& stage : profile.stages) {
    stage.duration *= scale;
    if (overrides.memory_size) {
      stage.memory_size = overrides.memory_size;
    }
    if (overrides.loader_workers && stage.workloads.contains(Kind::kLoader)) {
      stage.workloads[Kind::kLoader].workers = {.count = *overrides.loader_workers, .per_cpu = false};
    }
    stage.settings.dataset = overrides.dataset.value_or(stage.settings.dataset);
  }
  return profile;
}

Size parse_memory_size(std::string_view text) {
  const Size size = parse_size(text);
  if (size.share == 0 && size.bytes < 1_MiB) {
    throw InputError(fmt::format("expected a size of at least 1 MiB, got {}", quote(text)));
  }
  return size;
}

std::string dataset_folder(const std::string& path) {
  std::error_code error;
  const std::filesystem::directory_iterator listing(path, error);
  if (error || listing == std::filesystem::directory_iterator{}) {
    throw InputError(
        fmt::format("expected a folder of images, got {}: {}", quote(path), error ? error.message() : "it is empty"));
  }
  return std::filesystem::absolute(path);
}

}  // namespace rigcheck
