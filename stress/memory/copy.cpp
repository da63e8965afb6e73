// Writes blocks with memcpy on one core and checks them on another while they are still in the writer's cache, as a
// loader hands over a batch. It finds faults in cache coherence and in the fabric between L3 domains and sockets.
#include <cstring>

#include "stress/memory/arena.hpp"

namespace rigcheck {
namespace {

class Copy final : public ArenaWorkload {
 public:
  explicit Copy(Context& context) : ArenaWorkload(context) {}

  Work step() override {
    constexpr std::size_t kBlocksPerMove = 4;
    Work work;
    std::vector<const Block*> written;
    while (written.size() < kBlocksPerMove) {
      const auto [block, next] = next_visit();
      work += block.check(context(), Step::kCheck);
      run_trip(source_.as<std::uint64_t>(), {.write = next, .origin = address_of(block.words.data())});
      std::memcpy(block.words.data(), source_.bytes().data(), kMemoryBlock);
      block.now_holds(context(), next);
      written.push_back(&block);
    }
    context().visit_another_core();
    for (const Block* block : written) {
      work += block->check(context(), Step::kOtherCore);
    }
    return work;
  }

 private:
  Mapping source_ = Mapping::anonymous(kMemoryBlock, Mapping::Pages::kHuge);
};

}  // namespace

std::unique_ptr<Workload> make_copy(Context& context) {
  const bool two_cores = context.visit_another_core();
  context.follow_route();
  // On one core the memory that was asked for is still tested.
  if (!two_cores) {
    context.send(NotTested{"memory copies between cores", "only one physical core is in use"});
  }
  return std::make_unique<Copy>(context);
}

}  // namespace rigcheck
