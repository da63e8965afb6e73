#include "stress/worker/board.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/errors.hpp"
#include "configs/plan_json.hpp"
#include "stress/workload.hpp"

namespace rigcheck {

RIGCHECK_JSON(Assignment, stage, cpus, scratch, scratch_name, scheduler, oom_kills, channel, code_digests, host_feed,
              gpu_feed)

// The file holds this, then the slots, the CPUs' counters, the commons and the assignment. All zeros is the starting
// state.
struct alignas(Slot) Board::Header {
  std::atomic<Phase> phase;
  std::atomic<double> epoch;
  std::size_t tasks;
  std::size_t cpus;  // up to the highest id

  [[nodiscard]] Bytes cpus_at() const { return sizeof(Header) + (tasks * sizeof(Slot)); }
  [[nodiscard]] Bytes commons_at() const { return cpus_at() + (cpus * sizeof(CpuCounters)); }
  [[nodiscard]] Bytes assignment_at() const { return commons_at() + (tasks * SharedInStage::kCommonsPerTask); }
};

Board Board::create(const Assignment& assignment) {
  const Header sizes{.tasks = assignment.stage.tasks.size(), .cpus = assignment.cpus.back().id + 1UL};
  const auto packed = Json::to_cbor(assignment);  // CBOR, because paths need not be UTF-8
  const Bytes size = sizes.assignment_at() + packed.size();
  Fd file = memory_file("rigcheck-board", size);
  const Mapping mapping = Mapping::shared(file.get(), size);
  // Every node writes to it, so the kernel would move its pages for ever, and hold up all processes each time.
  mapping.keep_on_its_node();
  mapping.as<Header>().front().tasks = sizes.tasks;
  mapping.as<Header>().front().cpus = sizes.cpus;
  std::ranges::copy(packed, mapping.as<std::uint8_t>().last(packed.size()).begin());
  return Board(std::move(file));
}

Board::Board(Fd file)
    : file_(std::move(file)),
      mapping_(Mapping::shared(file_.get(), checked(lseek(file_.get(), 0, SEEK_END), "open the scheduler's board"))),
      header_(mapping_.as<Header>().data()),
      slots_(view_as<Slot>(mapping_.bytes().subspan(sizeof(Header))).first(header_->tasks)),
      cpus_(view_as<CpuCounters>(mapping_.bytes().subspan(header_->cpus_at())).first(header_->cpus)),
      commons_(mapping_.bytes().subspan(header_->commons_at(), header_->tasks * SharedInStage::kCommonsPerTask)),
      assignment_(Json::from_cbor(mapping_.as<std::uint8_t>().subspan(header_->assignment_at())).get<Assignment>()) {}

bool Board::has_replay(int task) const {
  return std::ranges::any_of(slots_.subspan(task, 1 + assignment_.stage.tasks[task].children),
                             [](const Slot& slot) { return slot.replay != Replay::kNone; });
}

Phase Board::phase() const { return header_->phase; }

void Board::enter(Phase phase) const {
  if (header_->phase == Phase::kPreparing) {
    header_->epoch = monotonic_now().count();
  }
  header_->phase = phase;
  syscall(SYS_futex, &header_->phase, FUTEX_WAKE, INT32_MAX);
}

void Board::sleep_in(Phase current, Seconds timeout) const {
  const timespec limit = to_timespec(std::max(timeout, Seconds{}));
  syscall(SYS_futex, &header_->phase, FUTEX_WAIT, current, &limit);
}

Seconds Board::now() const {
  return phase() == Phase::kPreparing ? Seconds{} : std::max(monotonic_now() - Seconds(header_->epoch), Seconds{});
}

void Board::turn_back(Seconds pause) const { add_to(header_->epoch, pause.count()); }

}  // namespace rigcheck
