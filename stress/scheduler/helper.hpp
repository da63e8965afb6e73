#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "common/socket.hpp"

namespace rigcheck {

// A process that makes the calls which stall when hardware fails, and answers over a socket.
class Helper {
 public:
  // It gets its parent's id and the socket's number before the other arguments.
  Helper(const std::string& command, const std::vector<std::string>& arguments);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  [[nodiscard]] int socket() const { return socket_.get(); }

  // Asks it to end, and passes on what it still sends. False if it has not ended in time.
  bool collect(Seconds patience, const std::function<void(std::string_view)>& take) const;

 private:
  Fd socket_;
  pid_t pid_ = 0;
  mutable bool ended_ = false;
};

inline std::string_view text_of(const Packet& packet) {
  const auto letters = view_as<const char>(std::span(packet.bytes));
  return {letters.begin(), letters.end()};
}

}  // namespace rigcheck
