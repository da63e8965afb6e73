#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>

#include "common/clock.hpp"
#include "common/names.hpp"

namespace rigcheck {

enum class Kind : std::uint8_t { kMemory, kCpu, kLoader, kGpu };
constexpr auto names(Kind /*tag*/) { return name_list("memory", "cpu", "loader", "gpu"); }

// Work that was checked. Nothing else is counted.
struct Work {
  std::uint64_t bytes = 0;
  double flops = 0;  // days on eight GPUs overflow 64 bits
  std::uint64_t images = 0;

  Work& operator+=(const Work& more) {
    bytes += more.bytes;
    flops += more.flops;
    images += more.images;
    return *this;
  }
  bool operator==(const Work&) const = default;
  [[nodiscard]] bool any() const { return *this != Work{}; }
};

// An address or a data word, which people read in hexadecimal.
struct Hex {
  std::uint64_t value = 0;
  bool operator==(const Hex&) const = default;
};

struct GpuId {
  int index = 0;  // CUDA's, under the CUDA_VISIBLE_DEVICES of the run
  std::string uuid;
  std::string pci_address;
  bool operator==(const GpuId&) const = default;
};

enum class FaultKind : std::uint8_t { kMiscompare, kCrash, kHang, kMachineCheck, kEcc, kPcie, kGpu, kReset };
constexpr auto names(FaultKind /*tag*/) {
  return name_list("miscompare", "crash", "hang", "machine-check", "ecc", "pcie", "gpu", "reset");
}

// One piece of evidence against the hardware.
struct Fault {
  FaultKind kind = FaultKind::kMiscompare;
  std::string step;  // the check that failed
  std::string detail;

  double time = 0;
  std::optional<int> stage;
  std::optional<int> worker;
  std::optional<Kind> workload;
  std::string test;
  std::optional<int> cpu;
  std::optional<int> writer_cpu;
  std::optional<int> numa_node;

  std::optional<Hex> virtual_address;
  std::optional<Hex> physical_address;
  std::optional<Hex> expected;
  std::optional<Hex> actual;
  std::optional<Hex> reread;

  std::string signal;
  std::optional<Hex> fault_address;
  std::string instruction;  // "libdnnl.so.2+0x3f10", or a bare address outside every file
  bool replay = false;      // it happened while repeating the step that crashed the worker before

  std::optional<GpuId> gpu;
  std::optional<GpuId> peer_gpu;  // where a peer-to-peer copy came from
  std::optional<Hex> device_address;

  std::string file;

  // What a monitor knows of the place.
  std::string component;
  std::string dimm;
  std::string device;  // its PCI address

  Seconds stage_time{};  // on the clock of the load's shape
};

// Whether a shortfall ends the run.
enum class Stop : std::uint8_t { kNo, kAtOnce, kForHeat };
constexpr auto names(Stop /*tag*/) { return name_list("no", "at-once", "for-heat"); }

// Why the test could not run as asked. It makes a run without faults inconclusive.
struct Shortfall {
  std::string message;
  Stop stop = Stop::kNo;
};

struct NotTested {
  std::string what;
  std::string why;
  bool operator==(const NotTested&) const = default;
};

// Something to list that leaves the verdict alone. Notes with one message add up.
struct Note {
  std::string message;
  std::uint64_t count = 1;
  std::string example;
};

// What one GPU's sensors said, or the host's.
struct Reading {
  double time = 0;
  std::optional<GpuId> gpu;
  std::map<std::string, double> values;
};

using Event = std::variant<Fault, Shortfall, NotTested, Note, Reading>;

template <class... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
Overloaded(Handlers...) -> Overloaded<Handlers...>;

// As reports name it: "cpu zlib", "gpu 1 vram".
inline std::string test_name(Kind kind, const std::optional<GpuId>& gpu, std::string_view test) {
  return name_of(kind) + (gpu ? ' ' + std::to_string(gpu->index) : "") + ' ' + std::string(test);
}

}  // namespace rigcheck
