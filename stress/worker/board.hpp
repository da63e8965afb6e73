#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>

#include "common/files.hpp"
#include "common/handles.hpp"
#include "configs/plan.hpp"

namespace rigcheck {

constexpr std::size_t kMostTests = 16;  // in one worker

// What a process's signal handler saw as it died.
struct CrashNote {
  int signal = 0;
  int code = 0;
  pid_t sender = 0;
  int cpu = -1;
  std::uintptr_t fault_address = 0;
  std::uintptr_t instruction = 0;
  std::array<char, 512> mapping{};  // the line of /proc/self/maps that holds the instruction
};

// Adds to a counter that has one writer.
template <class Number>
void add_to(std::atomic<Number>& counter, std::type_identity_t<Number> amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

struct TestCounters {
  std::atomic<std::uint64_t> bytes;
  std::atomic<double> flops;
  std::atomic<std::uint64_t> images;
  std::atomic<bool> unsupported;

  void add(const Work& work) {
    add_to(bytes, work.bytes);
    add_to(flops, work.flops);
    add_to(images, work.images);
  }
  [[nodiscard]] Work read() const { return {bytes, flops, images}; }
};

enum class TaskState : std::uint8_t { kPreparing, kWorking, kDone };

// One task's vital signs. They outlast its process, so a successor carries on from them.
struct alignas(128) Slot {
  std::atomic<pid_t> pid;
  std::atomic<TaskState> state;
  std::atomic<int> cpu;
  std::atomic<bool> condemned;  // the scheduler is killing it, and has recorded why
  std::atomic<std::uint64_t> beats;
  std::atomic<double> cpu_seconds;
  std::atomic<double> longest_step;  // user time between two beats
  std::atomic<std::uint64_t> unlisted_errors;
  std::atomic<std::uint64_t> edges;  // of the load shape
  std::atomic<std::uint64_t> late_edges;

  std::atomic<std::uint32_t> test;  // in Task::tests
  std::atomic<std::uint64_t> step;
  std::atomic<bool> replaying;  // the step that `previous_crash` ended has yet to be passed
  CrashNote crash;
  CrashNote previous_crash;

  std::array<TestCounters, kMostTests> counters;
};

// NOLINTNEXTLINE(performance-enum-size): it is a futex
enum class Phase : std::uint32_t { kPreparing, kLoading, kFinishing };

// What every worker of a stage is told. The descriptors are inherited, under the same numbers.
struct Assignment {
  Stage stage;
  std::vector<Cpu> cpus;
  int scratch = -1;
  Path scratch_name;
  pid_t scheduler = 0;
  std::uint64_t oom_kills = 0;  // before the stage
  int channel = -1;             // for events
  int loader_feed = -1;
  int gpu_feed = -1;
};

// The memory that a stage's processes share with the scheduler: its clock, its phase and a slot for each task.
class Board {
 public:
  static Board create(const Assignment& assignment);
  explicit Board(Fd file);

  [[nodiscard]] int file() const { return file_.get(); }
  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  [[nodiscard]] Slot& slot(int task) const { return slots_[task]; }
  [[nodiscard]] std::span<std::byte> commons() const { return commons_; }

  [[nodiscard]] Phase phase() const;
  void enter(Phase phase) const;
  // Sleeps while the phase is `current`, for at most `timeout`. Safe in a signal handler.
  void sleep_in(Phase current, Seconds timeout) const;

  // Time under load. It starts with Phase::kLoading.
  [[nodiscard]] Seconds now() const;
  void turn_back(Seconds pause) const;

 private:
  struct Header;

  Fd file_;
  Mapping mapping_;
  Header* header_ = nullptr;
  std::span<Slot> slots_;
  std::span<std::byte> commons_;
  Assignment assignment_;
};

}  // namespace rigcheck
