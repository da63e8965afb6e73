// How errors are counted. One piece of damage can show as many errors, and every command counts it once, here.
#pragma once

#include <functional>
#include <optional>
#include <tuple>
#include <vector>

#include "common/fault.hpp"
#include "common/units.hpp"

namespace rigcheck {

using Faults = std::vector<const Fault*>;

Faults pointers_to(const std::vector<Fault>& errors);

// Takes out the faults that meet a condition.
Faults take_if(Faults& faults, const std::function<bool(const Fault&)>& condition);

// One word of memory: by its physical address, or else by its address in one worker.
using Cell = std::tuple<std::optional<int>, std::optional<int>, std::uint64_t>;
std::optional<Cell> cell_of(const Fault& fault, Bytes unit = 8);

// Groups errors, which are in order of time, into events: those with one origin, those at one word, and those within
// threshold::kEventLength of an event's first.
std::vector<Faults> events_of(const Faults& faults);

// What an event's errors have in common: "inherited", "code", "file", "cell", "moment", or for a lone one "own".
std::string origin_name(const Faults& event);

// One error for each origin that spreads: the one that says most about where the damage is.
Faults without_copies(const Faults& faults);

// The part that an error points to by itself.
Component points_to(const Fault& fault);

// The value that all these errors have, if they agree on one.
template <class Key>
auto shared_by(const Faults& faults, Key key) {
  using Value = std::decay_t<std::invoke_result_t<Key, const Fault&>>;
  const Value first = std::invoke(key, *faults.front());
  return std::ranges::all_of(faults, [&](const Fault* fault) { return std::invoke(key, *fault) == first; }) ? first
                                                                                                            : Value{};
}

}  // namespace rigcheck
