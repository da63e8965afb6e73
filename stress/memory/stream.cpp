// Writes with non-temporal stores, flushes, and reads straight back from RAM. It finds writes lost or damaged in the
// write-combining buffers and the memory controller, which a cache would hide.
#include "stress/memory/arena.hpp"

namespace rigcheck {
namespace {

class Stream final : public ArenaWorkload {
 public:
  explicit Stream(Context& context) : ArenaWorkload(context) {}

  Work step() override {
    const auto [block, next] = next_visit();
    Work work = block.rewrite(context(), next, {.non_temporal = true});
    flush_from_caches(block.words);
    work += block.check(context(), Step::kReadBack);
    return work;
  }
};

}  // namespace

std::unique_ptr<Workload> make_stream(Context& context) { return std::make_unique<Stream>(context); }

}  // namespace rigcheck
