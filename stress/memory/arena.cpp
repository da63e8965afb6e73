#include "stress/memory/arena.hpp"

#include <algorithm>
#include <numeric>

#include "stress/vectors.hpp"

namespace rigcheck {

ArenaWorkload::ArenaWorkload(Context& context, Mapping::Pages pages)
    : context_(context),
      memory_(Mapping::anonymous(context.task().memory_bytes, pages)),
      schedule_(context.settings().patterns, context.task().seed),
      random_(context.task().seed),
      pass_(schedule_.next()) {
  cap_vectors(context.settings().isa);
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

ArenaWorkload::Visit ArenaWorkload::next_visit() {
  const Visit visit{blocks_[order_[position_]], pass_};
  if (++position_ == order_.size()) {
    begin_pass();
  }
  return visit;
}

Work ArenaWorkload::finish() {
  Work work;
  for (const Block& block : blocks_) {
    work += block.check(context_, "last check");
    context_.beat();
  }
  return work;
}

}  // namespace rigcheck
