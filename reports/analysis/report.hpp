#pragma once

#include <map>
#include <string>
#include <vector>

#include "reports/journal/records.hpp"

namespace rigcheck {

// The values are the exit codes.
enum class Verdict : std::uint8_t { kPass = 0, kFail = 1, kInconclusive = 3 };

struct TestTotals {
  Seconds seconds{};  // of the stages that held it
  Work work;
};

struct WorkloadTotals : TestTotals {
  std::map<std::string, TestTotals> tests;
};

struct ErrorTallies {
  std::map<std::string, std::uint64_t> by_workload;
  std::map<int, std::uint64_t> by_cpu;
  std::map<int, std::uint64_t> by_numa_node;
  std::map<int, std::uint64_t> by_gpu;
};

struct Range {
  double least = 0;
  double most = 0;
};

struct GpuTelemetry {
  GpuId gpu;
  std::map<std::string, Range> ranges;
  std::uint64_t clock_reasons = 0;  // every bit that was ever set
};

// Everything that renderers show.
struct Report {
  RunStart start;
  double end_time = 0;           // of the last record
  std::vector<Progress> stages;  // the last word on each planned one
  std::map<Kind, WorkloadTotals> workloads;
  std::uint64_t error_count = 0;
  std::vector<Fault> errors;
  ErrorTallies tallies;
  std::vector<std::string> shortfalls;
  std::vector<NotTested> not_tested;
  std::vector<Note> notes;
  std::vector<GpuTelemetry> telemetry;

  [[nodiscard]] Seconds seconds() const;
  [[nodiscard]] Verdict verdict() const;
};

}  // namespace rigcheck
