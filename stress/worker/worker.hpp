#pragma once

#include "stress/catalog.hpp"
#include "stress/worker/worker_context.hpp"

namespace rigcheck {

// Prepares the task's tests, runs them in turns while the stage lasts, and has each make its last check.
[[noreturn]] void run_tests(WorkerContext& context, std::span<const TestEntry> table);

// The whole life of a worker process that the scheduler started.
[[noreturn]] void worker_main(int board_file, int task);

}  // namespace rigcheck
