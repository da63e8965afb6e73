#include "stress/scheduler/helper.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "stress/worker/spawn.hpp"

namespace rigcheck {

Helper::Helper(const std::string& command, const std::vector<std::string>& arguments) {
  auto [ours, theirs] = socket_pair();
  std::vector<std::string> all{"--internal", command, std::to_string(getpid()), std::to_string(theirs.get())};
  all.insert(all.end(), arguments.begin(), arguments.end());
  pid_ = spawn_self(all, std::array{theirs.get()});
  socket_ = std::move(ours);
}

Helper::~Helper() {
  // Its id is safe to signal only while it is still an unreaped child.
  if (waitpid(pid_, nullptr, WNOHANG) == 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, ended_ ? 0 : WNOHANG);
  }
}

bool Helper::collect(Seconds patience, const std::function<void(std::string_view)>& take) const {
  shutdown(socket(), SHUT_WR);
  for (const Seconds deadline = monotonic_now() + patience; !ended_ && monotonic_now() < deadline;) {
    readable(std::array{socket()}, deadline - monotonic_now());
    if (const auto packet = receive_packet(socket())) {
      ended_ = packet->bytes.empty();
      if (!ended_) {
        take(text_of(*packet));
      }
    }
  }
  return ended_;
}

}  // namespace rigcheck
