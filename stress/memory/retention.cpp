// Writes, leaves the data alone, and checks it later. Every read refreshes a DRAM row, so only a rest finds cells that
// leak between refreshes, as they do when hot or with a stretched refresh interval.
#include "stress/memory/arena.hpp"

namespace rigcheck {
namespace {

class Retention final : public ArenaWorkload {
 public:
  explicit Retention(Context& context) : ArenaWorkload(context) {}

  [[nodiscard]] Seconds ready_at() const override { return upcoming().written + context().settings().retention; }

  Work step() override {
    if (context().now() < ready_at()) {
      return {};
    }
    const auto [block, next] = next_visit();
    return block.rewrite(context(), next, {.non_temporal = true});  // so that it rests in RAM, not in a cache
  }
};

}  // namespace

std::unique_ptr<Workload> make_retention(Context& context) { return std::make_unique<Retention>(context); }

}  // namespace rigcheck
