#include "stress/process/socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/errors.hpp"

namespace rigcheck {
namespace {

// A message header with room for one descriptor.
struct Envelope {
  iovec payload;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{.msg_iov = &payload, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

}  // namespace

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "open a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

bool send_packet(int socket, std::span<const std::byte> bytes, int file) {
  Envelope envelope{.payload = {const_cast<std::byte*>(bytes.data()), bytes.size()}};
  if (file >= 0) {
    const cmsghdr rights{.cmsg_len = CMSG_LEN(sizeof file), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(envelope.control.data(), &rights, sizeof rights);
    std::memcpy(envelope.control.data() + CMSG_LEN(0), &file, sizeof file);
  } else {
    envelope.header.msg_controllen = 0;
  }
  const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL));
  if (sent < 0 && (errno == EPIPE || errno == ECONNRESET)) {
    return false;
  }
  checked(sent, errno == ETOOMANYREFS ? "pass a descriptor (raise `ulimit -n`)" : "send a message");
  return true;
}

std::optional<Packet> receive_packet(int socket) {
  const ssize_t size = recv(socket, nullptr, 0, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);
  if (size < 0 && errno == EAGAIN) {
    return {};
  }
  if (size <= 0) {
    return Packet{};
  }
  Packet packet{.bytes = std::vector<std::byte>(size)};
  Envelope envelope{.payload = {packet.bytes.data(), packet.bytes.size()}};
  if (recvmsg(socket, &envelope.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) <= 0) {
    return Packet{};
  }
  if ((envelope.header.msg_flags & MSG_CTRUNC) != 0) {
    throw Obstacle("cannot receive a descriptor: too many open files (raise `ulimit -n`)");
  }
  if (envelope.header.msg_controllen > 0) {
    int file = -1;
    std::memcpy(&file, envelope.control.data() + CMSG_LEN(0), sizeof file);
    packet.file = Fd(file);
  }
  return packet;
}

std::vector<std::size_t> readable(std::span<const int> files, Seconds timeout) {
  std::vector<pollfd> polled;
  for (const int file : files) {
    polled.push_back({.fd = file, .events = POLLIN});
  }
  const timespec limit = to_timespec(std::max(timeout, Seconds{}));
  ppoll(polled.data(), polled.size(), &limit, nullptr);
  std::vector<std::size_t> ready;
  for (std::size_t index = 0; index < polled.size(); ++index) {
    if (polled[index].revents != 0) {
      ready.push_back(index);
    }
  }
  return ready;
}

}  // namespace rigcheck
