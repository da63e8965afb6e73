#include "stress/process/code_check.hpp"

#include <fmt/format.h>

#include <bit>
#include <thread>

#include "common/errors.hpp"
#include "common/random.hpp"
#include "probes/process.hpp"

namespace rigcheck {
namespace {

// With more wrong pages than this, someone has overwritten the file.
constexpr int kMostDamagedPages = 4;

struct Damage {
  const std::uint64_t* word;
  std::optional<WrongValue> value;  // if it is the page's only wrong word
};

[[gnu::no_sanitize_address]] Damage locate(std::span<const std::uint64_t> words, PageDigest found, PageDigest right) {
  const std::uint64_t mask = found.parity ^ right.parity;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::uint64_t word = words[at];
    if (found.sum - page_digest_term(word, at) + page_digest_term(word ^ mask, at) == right.sum) {
      return {&words[at], WrongValue{.expected = {word ^ mask}, .actual = {word}}};
    }
  }
  return {words.data(), {}};
}

// Debuggers and uprobes write an int3 over one byte.
bool is_breakpoint(const WrongValue& value) {
  const unsigned shift = round_down(std::countr_zero(value.mask()), 8) % 64;
  return value.mask() >> shift <= 0xffU && ((value.actual.value >> shift) & 0xffU) == 0xccU;
}

bool counts(const Damage& damage, CodeCheck::Reason reason) {
  if (damage.value && is_breakpoint(*damage.value)) {
    return false;
  }
  return reason != CodeCheck::Reason::kRoutine || (damage.value && std::has_single_bit(damage.value->mask()));
}

std::optional<Damage> damage_in(const CodeSegment& segment, std::span<const PageDigest> digests, PageMap& pages,
                                CodeCheck::Reason reason) {
  std::optional<Damage> first;
  int wrong_pages = 0;
  for (std::size_t index = 0; index < digests.size(); ++index) {
    const auto words = segment.page(index);
    if (reason != CodeCheck::Reason::kProof && !pages.at(address_of(words.data())).present) {
      continue;
    }
    if (const PageDigest found = page_digest(words); found != digests[index]) {
      if (const Damage damage = locate(words, found, digests[index]); counts(damage, reason)) {
        first = first.value_or(damage);
      }
      ++wrong_pages;
    }
  }
  return wrong_pages <= kMostDamagedPages ? first : std::nullopt;
}

}  // namespace

CodeCheck::CodeCheck(int digests_file) : digests_(digests_file) {
  for (const CodeSegment& segment : segments_) {
    file_ids_.push_back(CodeDigests::file_id(segment.path));
  }
}

std::optional<Fault> CodeCheck::find_damage(Reason reason, const std::function<void()>& beat) const {
  constexpr Seconds kLongestWaitForDisk = 60s;
  for (const Seconds deadline = monotonic_now() + kLongestWaitForDisk; reason == Reason::kProof && !digests_.ready();) {
    if (monotonic_now() > deadline) {
      throw Obstacle("cannot read rigcheck's own files from the disk");
    }
    beat();
    std::this_thread::sleep_for(10ms);
  }
  PageMap pages;
  for (std::size_t index = 0; index < segments_.size() && digests_.ready(); ++index) {
    const CodeSegment& segment = segments_[index];
    if (const auto damage = damage_in(segment, digests_.of(segment, file_ids_[index]), pages, reason)) {
      const Bytes offset = segment.offset + (address_of(damage->word) - address_of(segment.words.data()));
      return Fault{.step = Step::kCode,
                   .detail = fmt::format("the copy in RAM is not what the disk holds, at offset {:#x}", offset),
                   .place = HostPlace{.virtual_address = Hex{address_of(damage->word)}},
                   .value = damage->value,
                   .file = segment.path,
                   .origin = {Origin::Type::kCode, mix(file_ids_[index], offset)}};
    }
  }
  return {};
}

}  // namespace rigcheck
