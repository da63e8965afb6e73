#include "stress/process/helper.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "stress/process/spawn.hpp"

namespace rigcheck {

Helper::Helper(const std::string& command, std::vector<int> files, const std::vector<std::string>& arguments) {
  auto [ours, theirs] = socket_pair();
  std::vector<std::string> all{"--internal", command, std::to_string(getpid())};
  files.insert(files.begin(), theirs.get());
  for (const int file : files) {
    all.push_back(std::to_string(file));
  }
  all.insert(all.end(), arguments.begin(), arguments.end());
  pid_ = spawn_self(all, files);
  socket_ = std::move(ours);
}

Helper::~Helper() {
  // Its id is safe to signal only while it is still an unreaped child.
  if (waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, ended_ ? 0 : WNOHANG);
  }
}

std::optional<Packet> Helper::receive() {
  auto packet = ended_ ? std::nullopt : receive_packet(socket());
  ended_ = ended_ || (packet && packet->bytes.empty());
  return ended_ ? std::nullopt : std::move(packet);
}

void Helper::ask_to_end() const { shutdown(socket(), SHUT_WR); }

}  // namespace rigcheck
