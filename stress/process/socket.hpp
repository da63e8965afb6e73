#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "common/handles.hpp"

namespace rigcheck {

// Local sockets that keep message boundaries, so many processes can share one end.
std::pair<Fd, Fd> socket_pair();

struct Packet {
  std::vector<std::byte> bytes;  // empty when the other end has closed
  Fd file;

  [[nodiscard]] std::string_view text() const { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }
};

// Sends one message, and with it a descriptor if one is given. False if the other end has closed.
bool send_packet(int socket, std::span<const std::byte> bytes, int file = -1);

// The next message, if one is waiting.
std::optional<Packet> receive_packet(int socket);

// The positions of the descriptors that can be read, waiting at most `timeout` for one. A signal ends the wait.
std::vector<std::size_t> readable(std::span<const int> files, Seconds timeout);

}  // namespace rigcheck
