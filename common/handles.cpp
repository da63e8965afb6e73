#include "common/handles.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/errors.hpp"

namespace rigcheck {

Fd::~Fd() {
  if (number_ >= 0) {
    close(number_);
  }
}

Fd memory_file(const char* label, Bytes size) {
  Fd file(checked(memfd_create(label, MFD_CLOEXEC), "create shared memory"));
  checked(ftruncate(file.get(), static_cast<off_t>(size)), "size shared memory");
  return file;
}

void Mapping::Unmap::operator()(std::byte* start) const { munmap(start, size); }

Mapping::Mapping(Bytes size, int protection, int flags, int file) {
  void* start = mmap(nullptr, size, protection, flags, file, 0);
  if (start == MAP_FAILED) {
    const std::string reason = error_text(errno);
    throw Obstacle("cannot map " + format_bytes(size) + " of memory: " + reason);
  }
  whole_ = {static_cast<std::byte*>(start), Unmap{size}};
  bytes_ = {whole_.get(), size};
}

Mapping Mapping::anonymous(Bytes size, Pages pages) {
  const Bytes alignment = pages == Pages::kHuge ? kHugePageSize : kPageSize;
  Mapping mapping(round_up(size, alignment) + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  // Only advice: a kernel without huge pages is slower, not wrong.
  madvise(mapping.bytes_.data(), mapping.bytes_.size(), pages == Pages::kHuge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
  const std::uintptr_t start = address_of(mapping.bytes_.data());
  mapping.bytes_ = mapping.bytes_.subspan(round_up(start, alignment) - start, size);
  return mapping;
}

Mapping Mapping::shared(int file, Bytes size) { return {size, PROT_READ | PROT_WRITE, MAP_SHARED, file}; }

Mapping Mapping::read_only(int file, Bytes size) { return {size, PROT_READ, MAP_SHARED, file}; }

void Mapping::keep_out_of_swap() const {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_MEMLOCK, &limit);
  mlock2(whole_.get(), whole_.get_deleter().size, MLOCK_ONFAULT);
}

// Any policy of its own does that.
void Mapping::keep_on_its_node() const {
  syscall(SYS_mbind, whole_.get(), whole_.get_deleter().size, MPOL_LOCAL, nullptr, 0, 0);
}

void Mapping::keep_from_children() const { madvise(whole_.get(), whole_.get_deleter().size, MADV_DONTFORK); }

}  // namespace rigcheck
