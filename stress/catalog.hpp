#pragma once

#include "stress/workload.hpp"

namespace rigcheck {

struct TestEntry {
  TestInfo info;
  WorkloadFactory make = nullptr;
};

std::span<const TestEntry> test_table();
Catalog catalog();

}  // namespace rigcheck
