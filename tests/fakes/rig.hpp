#pragma once

#include <mutex>
#include <thread>

#include "common/errors.hpp"
#include "configs/plan.hpp"
#include "probes/machine.hpp"
#include "reports/journal/records.hpp"
#include "stress/process/socket.hpp"
#include "stress/worker/worker_context.hpp"

namespace rigcheck {

// A fresh folder that goes away with this object.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  [[nodiscard]] const Path& path() const { return path_; }
  Path write(const Path& name, std::string_view content) const;  // NOLINT(*-use-nodiscard): most callers know the name

 private:
  Path path_;
};

Plan plan_for(const std::string& yaml, const Machine& machine, const Selection& selection = {});

// A worker inside the test's own process, with no scheduler: the test steps it, and plants faults at its hand-offs.
class Rig {
 public:
  // `workloads` is what a profile has under that key.
  explicit Rig(const std::string& workloads, const GpuSurvey& gpus = {});
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig();

  using Plant = std::function<void(std::span<std::byte> data)>;
  // At `step`, after letting it pass `skip` times, in whichever process gets there.
  void plant(Step step, Plant plant, int skip = 0, int times = 1);

  std::unique_ptr<Workload> make(std::string_view test = "");
  Work run(Workload& workload, int steps);
  [[nodiscard]] WorkerContext& context() { return *context_; }

  // All so far.
  template <class Wanted>
  std::vector<Wanted> events() {
    const std::scoped_lock lock(mutex_);
    collect();
    std::vector<Wanted> found;
    for (const Record& record : records_) {
      if (const auto* wanted = std::get_if<Wanted>(&record)) {
        found.push_back(*wanted);
      }
    }
    return found;
  }
  std::vector<Fault> faults() { return events<Fault>(); }

 private:
  void collect();

  TempFolder scratch_;
  Folder open_scratch_ = Folder::open(scratch_.path());
  std::pair<Fd, Fd> channel_ = socket_pair();
  std::pair<Fd, Fd> feed_ = socket_pair();
  Fd code_digests_ = CodeDigests::create();
  std::optional<Board> board_;
  std::optional<WorkerContext> context_;
  cpu_set_t affinity_{};

  std::optional<Step> step_;
  Plant plant_;
  int times_ = 0;
  Fd shared_file_ = memory_file("chances", kPageSize);
  Mapping shared_ = Mapping::shared(shared_file_.get(), kPageSize);
  std::atomic<int>& chances_ = shared_.as<std::atomic<int>>().front();

  std::mutex mutex_;
  std::vector<Record> records_;
  std::jthread reader_;
};

inline Rig::Plant flip(std::size_t byte, unsigned bit = 0) {
  return [=](std::span<std::byte> data) { data[byte] ^= std::byte{1} << bit; };
}

}  // namespace rigcheck
