#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "stress/process/socket.hpp"

namespace rigcheck {

// A process that makes the calls which stall when hardware fails, and answers over a socket.
class Helper {
 public:
  // Its arguments are its parent's id, the socket's number, the numbers of `files`, which it inherits, and the rest.
  Helper(const std::string& command, std::vector<int> files, const std::vector<std::string>& arguments);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  [[nodiscard]] int socket() const { return socket_.get(); }
  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] bool ended() const { return ended_; }

  // Its next message, if one is waiting.
  std::optional<Packet> receive();

  void ask_to_end() const;

 private:
  Fd socket_;
  pid_t pid_ = 0;
  bool ended_ = false;
};

}  // namespace rigcheck
