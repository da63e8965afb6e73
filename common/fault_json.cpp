// A fault in JSON is one flat object, in journals and reports alike.
#include "common/json.hpp"

namespace rigcheck {
namespace {

template <class Value>
void read(const Json& in, const char* key, Value& value) {
  if (const auto found = in.find(key); found != in.end() && !found->is_null()) {
    value = found->get<Value>();
  }
}

Place read_place(const Json& in) {
  std::optional<GpuId> gpu;
  if (read(in, "gpu", gpu); gpu) {
    GpuPlace place{.gpu = *gpu};
    read(in, "peer_gpu", place.sender);
    read(in, "device_address", place.address);
    return place;
  }
  PciPlace device;
  if (read(in, "device", device.address); !device.address.empty()) {
    return device;
  }
  HostPlace host;
  read(in, "virtual_address", host.virtual_address);
  read(in, "physical_address", host.physical_address);
  read(in, "dimm", host.dimm);
  return host.virtual_address || host.physical_address || !host.dimm.empty() ? Place(host) : Place();
}

std::optional<WrongValue> read_value(const Json& in) {
  std::optional<Hex> expected;
  WrongValue value;
  read(in, "expected", expected);
  read(in, "actual", value.actual);
  read(in, "reread", value.reread);
  value.expected = expected.value_or(Hex{});
  return expected ? std::optional(value) : std::nullopt;
}

std::optional<Finder> read_finder(const Json& in) {
  std::optional<Kind> workload;
  Finder finder;
  read(in, "workload", workload);
  read(in, "worker", finder.worker);
  read(in, "test", finder.test);
  finder.workload = workload.value_or(Kind{});
  return workload ? std::optional(finder) : std::nullopt;
}

Crash read_crash(const Json& in) {
  Crash crash;
  read(in, "signal", crash.signal);
  read(in, "fault_address", crash.fault_address);
  read(in, "instruction", crash.instruction);
  read(in, "replay", crash.replay);
  read(in, "fresh", crash.fresh);
  return crash;
}

}  // namespace

void to_json(Json& out, const Fault& fault) {
  const Crash crash = fault.crash.value_or(Crash{});
  out = {{"kind", fault.kind},
         {"step", fault.step},
         {"detail", fault.detail},
         {"time", fault.time},
         {"stage", fault.stage},
         {"stage_time", fault.stage_time},
         {"worker", fault.finder ? Json(fault.finder->worker) : Json()},
         {"workload", fault.finder ? Json(fault.finder->workload) : Json()},
         {"test", fault.finder ? fault.finder->test : ""},
         {"cpu", fault.cpu},
         {"writer_cpu", fault.writer_cpu},
         {"numa_node", fault.numa_node},
         {"virtual_address", fault.virtual_address()},
         {"physical_address", fault.physical_address()},
         {"dimm", fault.dimm()},
         {"gpu", fault.gpu()},
         {"peer_gpu", fault.sender()},
         {"device_address", fault.device_address()},
         {"device", fault.pci_address()},
         {"expected", fault.value ? Json(fault.value->expected) : Json()},
         {"actual", fault.value ? Json(fault.value->actual) : Json()},
         {"reread", fault.value ? Json(fault.value->reread) : Json()},
         {"signal", crash.signal},
         {"fault_address", crash.fault_address},
         {"instruction", crash.instruction},
         {"replay", crash.replay},
         {"fresh", crash.fresh},
         {"file", fault.file},
         {"component", fault.component == Component::kUnknown ? Json() : Json(fault.component)},
         {"origin", fault.origin.type},
         {"origin_key", Hex{fault.origin.key}}};
  if (fault.instruction) {
    out["wrong_instruction"] = *fault.instruction;
  }
}

void from_json(const Json& in, Fault& fault) {
  fault = {.finder = read_finder(in), .place = read_place(in), .value = read_value(in)};
  read(in, "kind", fault.kind);
  read(in, "step", fault.step);
  read(in, "detail", fault.detail);
  read(in, "time", fault.time);
  read(in, "stage", fault.stage);
  read(in, "stage_time", fault.stage_time);
  read(in, "cpu", fault.cpu);
  read(in, "writer_cpu", fault.writer_cpu);
  read(in, "numa_node", fault.numa_node);
  read(in, "wrong_instruction", fault.instruction);
  read(in, "file", fault.file);
  read(in, "component", fault.component);
  Hex key;
  read(in, "origin", fault.origin.type);
  read(in, "origin_key", key);
  fault.origin.key = key.value;
  if (fault.kind == FaultKind::kCrash || (fault.kind == FaultKind::kHang && !fault.gpu())) {
    fault.crash = read_crash(in);
  }
}

}  // namespace rigcheck
