#include "tests/fakes/rig.hpp"

#include <sched.h>
#include <unistd.h>

#include "configs/profile_loader.hpp"
#include "stress/catalog.hpp"
#include "stress/process/channel.hpp"
#include "stress/worker/worker_exit.hpp"

namespace rigcheck {

TempFolder::TempFolder() {
  std::string name = std::filesystem::temp_directory_path() / "rigcheck-test-XXXXXX";
  path_ = mkdtemp(name.data());
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path TempFolder::write(const Path& name, std::string_view content) const {
  Path file = path_ / name.relative_path();
  Folder::create(file.parent_path()).replace(file.filename(), content);
  return file;
}

Plan plan_for(const std::string& yaml, const Machine& machine, const Selection& selection) {
  return make_plan(parse_profile({.file = "test.yaml", .text = yaml}, catalog()), machine, selection, catalog(), 1);
}

Rig::Rig(const std::string& workloads, const GpuSurvey& gpus) {
  sched_getaffinity(0, sizeof affinity_, &affinity_);
  const Plan plan = plan_for("stages: [{duration: 1h, workloads: {" + workloads + "}}]",
                             probe_machine(SystemRoot(), Hwloc::this_machine().topology(), gpus));
  board_ = Board::create({.stage = plan.stages.at(0),
                          .cpus = plan.cpus,
                          .scratch = open_scratch_.file(),
                          .scratch_name = scratch_.path(),
                          .scheduler = getppid(),
                          .oom_kills = oom_kills(SystemRoot()),
                          .channel = channel_.second.get(),
                          .code_digests = code_digests_.get(),
                          .host_feed = feed_.first.get(),
                          .gpu_feed = feed_.second.get()});
  context_.emplace(*board_, 0, Hwloc::for_binding(), [this](Step step, std::span<std::byte> data) {
    if (const int chance = step == step_ ? chances_++ : -1; chance >= 0 && chance < times_) {
      plant_(data);
    }
  });
  reader_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      readable(std::array{channel_.first.get()}, 10ms);
      const std::scoped_lock lock(mutex_);
      collect();
    }
  });
  context_->follow_route();
}

Rig::~Rig() { sched_setaffinity(0, sizeof affinity_, &affinity_); }

void Rig::plant(Step step, Plant plant, int skip, int times) {
  step_ = step;
  plant_ = std::move(plant);
  chances_ = -skip;
  times_ = times;
}

std::unique_ptr<Workload> Rig::make(std::string_view test) {
  const Task& task = context_->task();
  return std::ranges::find_if(test_table(),
                              [&](const TestEntry& entry) {
                                return entry.info.kind == task.kind &&
                                       entry.info.name == (test.empty() ? task.tests.front() : test);
                              })
      ->make(*context_);
}

Work Rig::run(Workload& workload, int steps) {
  if (board_->phase() == Phase::kPreparing) {
    board_->enter(Phase::kLoading);
  }
  Work work;
  for (int step = 0; step < steps; ++step) {
    context_->follow_route();
    work += workload.step();
    context_->end_step(true);
  }
  return work;
}

void Rig::collect() {
  while (const auto packet = receive_packet(channel_.first.get())) {
    const auto note = crash_in(*packet);
    records_.push_back(note ? Record(worker_crash(*board_, *note)) : event_in(*packet));
  }
}

}  // namespace rigcheck
