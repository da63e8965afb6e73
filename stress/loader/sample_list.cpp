#include "stress/loader/sample_list.hpp"

namespace rigcheck {

SampleList::SampleList(Context& context)
    : memory_(Mapping::anonymous(round_up(context.settings().sample_list_bytes.value_or(1), kMemoryBlock),
                                 Mapping::Pages::kSmall)),
      whole_{.words = memory_.as<std::uint64_t>(), .fill = {.key = context.task().seed}, .writer = context.cpu()} {
  for (Bytes offset = 0; offset < memory_.bytes().size(); offset += kMemoryBlock) {
    part(offset, kMemoryBlock).write(context, whole_.fill);
    context.beat();
  }
}

Block SampleList::part(Bytes offset, Bytes size) const {
  Block block = whole_;
  block.words = view_as<std::uint64_t>(memory_.bytes().subspan(offset, size));
  return block;
}

void SampleList::dirty_for_one_image(Context& worker, Random& random) const {
  for (int count = 0; count < kPagesDirtiedPerImage; ++count) {
    const Block page = part(round_down(random.below(memory_.bytes().size()), kPageSize), kPageSize);
    volatile std::uint64_t& references = page.words.front();
    references = references + 0;
    page.check(worker, "sample list");
  }
}

void SampleList::check(Context& context) const {
  for (Bytes offset = 0; offset < memory_.bytes().size(); offset += kMemoryBlock) {
    part(offset, kMemoryBlock).check(context, "parent's sample list");
    context.beat();
  }
}

}  // namespace rigcheck
