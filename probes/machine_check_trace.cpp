#include "probes/machine_check_trace.hpp"

#include <fmt/format.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstring>

#include "common/errors.hpp"
#include "common/names.hpp"
#include "common/regex.hpp"
#include "common/text.hpp"

namespace rigcheck {
namespace {

constexpr Bytes kRingBytes = 2 * kPageSize;  // about 60 records; the first one already fails the run

// What has come since the last call, in one piece.
std::vector<std::byte> take_from(const Mapping& ring) {
  auto& control = ring.as<perf_event_mmap_page>().front();
  const std::uint64_t head = std::atomic_ref(control.data_head).load();
  std::vector<std::byte> bytes;
  for (std::uint64_t at = control.data_tail; at < head; ++at) {
    bytes.push_back(ring.bytes()[kPageSize + (at % kRingBytes)]);
  }
  std::atomic_ref(control.data_tail).store(head);
  return bytes;
}

}  // namespace

MachineCheckTrace::MachineCheckTrace(const SystemRoot& root) {
  const Path event = "/sys/kernel/tracing/events/mce/mce_record";
  const auto id = root.number(event / "id");
  if (!id) {
    return;
  }
  // The layout changes between kernels.
  const std::string format = root.text(event / "format");
  std::ranges::transform(name_list("cpu", "status", "addr", "ipid"), fields_.begin(), [&](std::string_view name) {
    const auto found = Regex(fmt::format(R"( {};\s*offset:(\d+);\s*size:([1248]);)", name).c_str()).find(format);
    return found ? Field{to_number<std::size_t>(found->at(1)).value_or(0),
                         to_number<std::size_t>(found->at(2)).value_or(0)}
                 : Field{};
  });

  perf_event_attr wanted{};
  wanted.type = PERF_TYPE_TRACEPOINT;
  wanted.size = sizeof wanted;
  wanted.config = *id;
  wanted.sample_period = 1;
  wanted.sample_type = PERF_SAMPLE_RAW;
  try {
    for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_CONF); ++cpu) {
      const Fd file(static_cast<int>(syscall(SYS_perf_event_open, &wanted, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
      if (file || errno != ENODEV) {  // which an offline CPU gives
        rings_.push_back(Mapping::shared(file.get(), kPageSize + kRingBytes));
      }
    }
  } catch (const Obstacle&) {
    rings_.clear();
  }
}

MachineCheck MachineCheckTrace::decode(std::span<const std::byte> record) const {
  const auto value = [&](std::size_t index) {
    std::uint64_t number = 0;
    if (const Field field = fields_.at(index); field.offset + field.size <= record.size()) {
      std::memcpy(&number, record.data() + field.offset, field.size);
    }
    return number;
  };
  return {.cpu = static_cast<int>(value(0)), .status = value(1), .address = value(2), .ipid = value(3)};
}

// A sample is a header, a length of 32 bits, and the tracepoint's record.
std::vector<MachineCheck> MachineCheckTrace::news() {
  constexpr std::size_t kPrefix = sizeof(perf_event_header) + sizeof(std::uint32_t);
  std::vector<MachineCheck> found;
  for (const Mapping& ring : rings_) {
    const std::vector<std::byte> bytes = take_from(ring);
    for (std::span rest(bytes); rest.size() >= kPrefix;) {
      const perf_event_header header = view_as<const perf_event_header>(rest).front();
      const std::size_t size = std::clamp<std::size_t>(header.size, kPrefix, rest.size());
      if (header.type == PERF_RECORD_SAMPLE) {
        found.push_back(decode(rest.first(size).subspan(kPrefix)));
      }
      rest = rest.subspan(size);
    }
  }
  return found;
}

}  // namespace rigcheck
