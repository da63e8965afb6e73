#include "configs/profile.hpp"

#include <fmt/format.h>
#include <cmath>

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

namespace {

Profile defaults_of(const std::vector<Kind>& kinds, Seconds duration, const Catalog& catalog) {
  StageProfile stage{.duration = duration};
  for (const Kind kind : kinds) {
    stage.workloads[kind] = default_workload(kind, catalog);
  }
  for (const auto& [kind, workload] : stage.workloads) {
    stage.name += (stage.name.empty() ? "" : "+") + name_of(kind);
  }
  return {.name = "only-" + stage.name, .stages = {stage}};
}

void keep_only(Profile& profile, const std::vector<Kind>& kinds) {
  for (StageProfile& stage : profile.stages) {
    std::erase_if(stage.workloads, [&](const auto& workload) { return !contains(kinds, workload.first); });
  }
  std::erase_if(profile.stages, [](const StageProfile& stage) { return stage.workloads.empty(); });
  if (profile.stages.empty()) {
    throw InputError(fmt::format("--only: the profile {} has no such workload; leave out the profile or --only",
                                 quote(profile.name)));
  }
}

void require_time_for_each_stage(const Profile& profile, Seconds total) {
  const StageProfile& shortest = *std::ranges::min_element(profile.stages, {}, &StageProfile::duration);
  const Seconds least = profile.duration() * (kShortestStage / shortest.duration);
  if (total + 1us < least) {
    throw InputError(fmt::format("--duration: stage {} would get {}, and a stage needs at least {}; give {:g}s or more",
                                 quote(shortest.name),
                                 format_duration(shortest.duration * (total / profile.duration())),
                                 format_duration(kShortestStage), std::ceil((least.count() * 10) - 1e-6) / 10));
  }
}

}  // namespace

Profile apply_overrides(Profile profile, const Overrides& overrides, const Catalog& catalog) {
  if (!overrides.only.empty() && overrides.profile_named) {
    keep_only(profile, overrides.only);
  } else if (!overrides.only.empty()) {
    profile = defaults_of(overrides.only, profile.duration(), catalog);
  }
  require_time_for_each_stage(profile, overrides.duration.value_or(profile.duration()));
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
