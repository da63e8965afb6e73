#pragma once

// How batches get from the loader to GPU workers, over Context::feed(). A GPU worker asks, and the loader answers
// with the next batch that it has checked: its shared-memory file, which begins with the tensors.

#include <array>
#include <cstring>

#include "configs/plan.hpp"
#include "stress/process/socket.hpp"

namespace rigcheck {

inline void ask_for_batch(int feed) { send_packet(feed, std::array{std::byte{1}}); }

inline bool take_request_for_batch(int feed) { return receive_packet(feed).has_value(); }

inline void offer_batch(int feed, const Fd& file, std::uint64_t images) {
  send_packet(feed, std::as_bytes(std::span(&images, 1)), file.get());
}

inline std::optional<Mapping> take_batch(int feed) {
  const auto packet = receive_packet(feed);
  std::uint64_t images = 0;
  if (!packet || packet->bytes.size() != sizeof images) {
    return {};
  }
  std::memcpy(&images, packet->bytes.data(), sizeof images);
  return Mapping::read_only(packet->file.get(), images * kTensorBytes);
}

}  // namespace rigcheck
