#include "stress/checks/compare.hpp"

#include <emmintrin.h>

#include <algorithm>
#include <cstring>

#include "common/handles.hpp"
#include "common/text.hpp"

namespace rigcheck {

Fault difference(Step step, std::span<const std::byte> expected, std::span<const std::byte> actual, Blame blame) {
  Fault fault{.step = step};
  const auto word = [](std::span<const std::byte> bytes, std::size_t offset) {
    Hex hex;
    std::memcpy(&hex.value, &bytes[offset], std::min(sizeof hex.value, bytes.size() - offset));
    return hex;
  };
  std::uint64_t wrong = 0;
  for (std::size_t offset = 0; offset < actual.size(); offset += sizeof(Hex)) {
    if (word(expected, offset) != word(actual, offset) && wrong++ == 0) {
      fault.value = {.expected = word(expected, offset), .actual = word(actual, offset)};
      if (blame == Blame::kMemory) {
        fault.place = HostPlace{.virtual_address = Hex{address_of(&actual[offset])}};
      }
    }
  }
  fault.detail =
      wrong == 0 ? "the data failed its check, and was right on a second look" : counted(wrong, "wrong word");
  return fault;
}

Fault damage_to(Step step, std::span<const std::byte> rebuilt, std::span<const std::byte> found, Blame blame) {
  Fault fault = difference(step, rebuilt, found, blame);
  if (fault.virtual_address()) {
    fault.place_as<HostPlace>().virtual_address->value += address_of(rebuilt.data()) - address_of(found.data());
  }
  return fault;
}

std::uint64_t read_past_caches(const std::uint64_t& word) {
  _mm_clflush(&word);
  _mm_mfence();
  return *static_cast<const volatile std::uint64_t*>(&word);
}

}  // namespace rigcheck
