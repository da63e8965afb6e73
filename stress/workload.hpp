#pragma once

// All that a test sees. It knows nothing of pinning, journals or reports.

#include <functional>
#include <memory>
#include <span>

#include "common/events.hpp"
#include "common/folder.hpp"
#include "configs/plan.hpp"

namespace rigcheck {

// The constructor prepares. It throws Unsupported if the machine lacks what it needs, and Obstacle if it cannot run.
class Workload {
 public:
  Workload() = default;
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;
  virtual ~Workload() = default;

  // One short piece of work, checked.
  virtual Work step() = 0;

  // A last check of whatever it still holds.
  virtual Work finish() { return {}; }

  // The stage time before which it has nothing to do.
  [[nodiscard]] virtual Seconds ready_at() const { return {}; }
};

// A fault after which only a fresh process can go on, such as a GPU's sticky error.
struct FatalFault : std::exception {
  explicit FatalFault(Fault found) : fault(std::move(found)) {}
  Fault fault;
};

// How a process ended. Whatever that says about the machine has been reported already.
enum class Ending : std::uint8_t { kFinished, kRestart, kGaveUp };

// A forked process that is pinned, gated, watched and mourned like any worker. It dies with this object.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  virtual ~Child() = default;

  [[nodiscard]] virtual int socket() const = 0;

  // Call it once the socket has closed.
  virtual Ending reap() = 0;
};

class Context {
 public:
  // One step of a child. It returns false when the child is done.
  using ChildStep = std::function<bool(Context& child, int socket)>;

  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  [[nodiscard]] virtual const Stage& stage() const = 0;
  [[nodiscard]] virtual const Task& task() const = 0;
  [[nodiscard]] virtual int task_index() const = 0;
  [[nodiscard]] virtual Folder scratch() const = 0;  // it lasts for the run
  [[nodiscard]] const Settings& settings() const { return stage().settings; }

  [[nodiscard]] virtual Seconds now() const = 0;                // into the stage
  [[nodiscard]] virtual std::uint64_t step_number() const = 0;  // the same again when a crashed step is replayed
  [[nodiscard]] virtual bool replaying() const = 0;
  [[nodiscard]] virtual bool finishing() const = 0;
  [[nodiscard]] virtual int cpu() const = 0;

  // A sign of life. Call it inside anything that can take a second.
  virtual void beat() = 0;

  // Adds the time, worker, test and CPU, and for a virtual address its physical address and NUMA node.
  virtual void report(Fault fault) = 0;
  virtual void note(const Note& note) = 0;
  virtual void skip(const NotTested& item) = 0;

  // Shows data as it passes from one step to the next. Tests plant their faults here.
  virtual void hand_off(std::string_view step, std::span<std::byte> data) = 0;

  // Moves to another physical core for the rest of the step. False if there is none.
  virtual bool visit_another_core() = 0;
  // Goes where the plan has this worker now, as happens between steps.
  virtual void follow_route() = 0;

  virtual std::unique_ptr<Child> spawn(int child, const ChildStep& step) = 0;

  // The positions of the descriptors that can be read. It gives up after at most a quarter of a second.
  virtual std::vector<std::size_t> wait_for(std::span<const int> files, Seconds timeout) = 0;

  // Zeroed memory that the stage's workers share, kCommonsPerTask for each task.
  [[nodiscard]] virtual std::span<std::byte> commons() const = 0;
  static constexpr Bytes kCommonsPerTask = 64;

  // This worker's end of the socket between the loader and the GPU workers.
  [[nodiscard]] virtual int feed() const = 0;
};

using WorkloadFactory = std::unique_ptr<Workload> (*)(Context&);

}  // namespace rigcheck
