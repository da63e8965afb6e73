// How the scheduler follows a process, be it a worker, a worker's child or a monitor.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "common/fault.hpp"

namespace rigcheck {

// Adds to a counter that has one writer.
template <class Number>
void add_to(std::atomic<Number>& counter, std::type_identity_t<Number> amount) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
}

enum class TaskState : std::uint8_t { kPreparing, kWorking, kDone };

// A step that crashed or hung is repeated on another physical core. If it ends the same way there, it is a bug only
// when nothing of the first process was carried over.
enum class Replay : std::uint8_t {
  kNone,
  kForked,  // by a new child of the same parent, whose memory may be what is damaged
  kFresh,   // by a newly executed program
  kProved,  // whose code has been checked against the files
};

enum class Stall : std::uint8_t {
  kNone,
  kHang,     // it burns CPU time and finishes nothing: evidence
  kStopped,  // by a signal or a debugger
  kStuck,    // in I/O, or never given a CPU
};

// How a process died: what its signal handler saw, or as much of that as others can tell.
struct CrashNote {
  int signal = 0;  // 0 for a hang
  int code = 0;
  bool is_fault = false;  // and no signal from outside, or from a full disk
  Replay replay = Replay::kNone;
  int task = 0;
  std::uint32_t test = 0;
  int cpu = -1;
  std::uintptr_t fault_address = 0;
  std::uintptr_t instruction = 0;
  std::array<char, 512> mapping{};  // the line of /proc/self/maps that holds the instruction
};

// It lies in shared memory, starts as zeros, and outlasts the process, so that a successor carries on from it.
struct Vitals {
  std::atomic<pid_t> pid;
  std::atomic<TaskState> state;
  std::atomic<int> cpu;
  std::atomic<std::uint32_t> test;  // in Task::tests
  std::atomic<std::uint64_t> beats;
  std::atomic<double> longest_step;  // user time between two beats
  std::atomic<Stall> killed_for;     // the scheduler is killing it, and has recorded why
  std::atomic<Replay> replay;
  CrashNote crash;
  CrashNote previous_crash;
};

// What is to become of a task whose process has ended.
enum class Ending : std::uint8_t { kFinished, kRestart, kRestartParent, kGaveUp };

// The error for a crash or a hang, without its worker.
Fault crash_fault(const CrashNote& note);

// Decides how the step that `note` ended is repeated, if it is.
Ending plan_replay(Vitals& vitals, const CrashNote& note, bool forked);

}  // namespace rigcheck
