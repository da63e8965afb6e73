#include "stress/cpu/x86/processor.hpp"

#include <cpuid.h>

namespace rigcheck::x86 {
namespace {

struct Leaf {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
};

Leaf cpuid(unsigned number) {
  Leaf leaf;
  __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

}  // namespace

std::uint64_t core_design() {
  constexpr unsigned kHybridLeaf = 0x1a;
  return (std::uint64_t{cpuid(kHybridLeaf).eax} << 32U) | cpuid(1).eax;
}

// Only Intel puts cores that calculate differently on one chip.
bool designs_may_be_hidden() {
  constexpr unsigned kHypervisor = 1U << 31U;
  return cpuid(0).ebx == signature_INTEL_ebx && (cpuid(1).ecx & kHypervisor) != 0;
}

bool has_bulldozer_extensions() {
  constexpr unsigned kExtendedFeaturesLeaf = 0x80000001;
  return (cpuid(kExtendedFeaturesLeaf).ecx & bit_XOP) != 0;
}

}  // namespace rigcheck::x86
