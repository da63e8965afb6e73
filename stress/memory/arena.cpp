#include "stress/memory/arena.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <numeric>

#include "probes/limits.hpp"
#include "stress/checks/vectors.hpp"

namespace rigcheck {

ArenaWorkload::ArenaWorkload(Context& context, Mapping::Pages pages)
    : context_(context),
      memory_(Mapping::anonymous(context.task().memory_bytes, pages)),
      schedule_(context.settings().patterns, context.task().seed),
      random_(context.task().seed),
      pass_(schedule_.next()) {
  cap_vectors(context.settings().isa);
  memory_.keep_out_of_swap();
  for (Bytes offset = 0; offset < memory_.bytes().size(); offset += kMemoryBlock) {
    blocks_.push_back({.words = view_as<std::uint64_t>(memory_.bytes().subspan(offset, kMemoryBlock))});
    blocks_.back().write(context, pass_);
    context.beat();
  }
  order_.resize(blocks_.size());
  begin_pass();
}

// Shuffled, so that a block's neighbours in time keep changing; but moving inversions depend on their order.
void ArenaWorkload::begin_pass() {
  pass_ = schedule_.next();
  position_ = 0;
  std::iota(order_.begin(), order_.end(), 0);
  if (pass_.pattern != Pattern::kMovingInversions) {
    std::ranges::shuffle(order_, random_);
  } else if (pass_.descending()) {
    std::ranges::reverse(order_);
  }
}

// Pages in swap are not being tested, and a wrong word in one could be the disk's doing.
void ArenaWorkload::look_for_swap() {
  constexpr double kMostInSwap = 0.1;
  constexpr Bytes kOtherPages = 4_MiB;  // the process's own, which the kernel may well move out
  const Task& task = context_.task();
  const Bytes tested = task.memory_bytes * task.tests.size();
  if (!next_look_for_swap_) {
    return;
  }
  next_look_for_swap_ = monotonic_now() + 250ms;
  if (swapped_bytes(SystemRoot::from_environment()) > share_of(tested, kMostInSwap) + kOtherPages) {
    next_look_for_swap_.reset();
    context_.send(Shortfall{fmt::format(
        "stage '{}': tested memory was pushed into swap; close other programs, or run as root, who can lock it in RAM",
        context_.stage().name)});
  }
}

ArenaWorkload::Visit ArenaWorkload::next_visit() {
  if (monotonic_now() > next_look_for_swap_) {
    look_for_swap();
  }
  const Visit visit{blocks_[order_[position_]], pass_};
  if (++position_ == order_.size()) {
    ++passes_;
    begin_pass();
  }
  return visit;
}

Work ArenaWorkload::finish() {
  look_for_swap();
  Work work;
  for (const Block& block : blocks_) {
    work += block.check(context_, Step::kLastCheck);
    context_.beat();
  }
  return work;
}

}  // namespace rigcheck
