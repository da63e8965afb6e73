#include "reports/triage/triage.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "common/errors.hpp"
#include "probes/kernel_log.hpp"
#include "reports/render/json.hpp"
#include "reports/render/text.hpp"

namespace rigcheck {
namespace {

void read_log(const std::string& name, Triage& triage) {
  const Fd file(name == "-" ? dup(STDIN_FILENO) : open(name.c_str(), O_RDONLY | O_CLOEXEC));
  std::string buffer(256_KiB, '\0');
  triage.begin(name == "-" ? "standard input" : name);
  for (bool first = true;; first = false) {
    const auto count = file ? read_fully(file.get(), std::as_writable_bytes(std::span(buffer))) : std::nullopt;
    if (!count) {
      throw InputError(fmt::format("{}: {}", name, error_text(errno)));
    }
    const std::string_view text(buffer.data(), *count);
    // "Nothing wrong" would be a false answer for a file that cannot be read as it is.
    if (first && (text.starts_with("\x1f\x8b") || text.starts_with("\x28\xb5\x2f\xfd") ||
                  text.starts_with("\xfd"
                                   "7zXZ") ||
                  text.starts_with("PK\x03\x04") || text.starts_with("LPKSHHRH"))) {
      throw InputError(
          fmt::format("{}: compressed or binary; give its text, as in `zcat FILE | rigcheck triage -`", name));
    }
    if (text.empty()) {
      return;
    }
    triage.feed(text);
  }
}

void read_own_logs(Triage& triage) {
  const auto feed = [&](std::string_view text) { triage.feed(text); };
  const SystemRoot root = SystemRoot::from_environment();
  triage.begin("previous boot");
  if (!read_boot_log("-1", feed)) {
    complain("systemd's journal has no kernel log of the previous boot, or reading it needs root");
  }
  triage.begin("this boot");
  const KernelLog ring(root, KernelLog::From::kBoot);
  if (!read_boot_log("0", feed)) {
    if (!ring.readable()) {
      throw InputError("cannot read the kernel's log; use sudo, or name a log file");
    }
    ring.read(feed);
  }
}

}  // namespace

Action define_triage(CLI::App& command) {
  const auto files = std::make_shared<std::vector<std::string>>();
  command
      .add_option("files", *files,
                  "Training or kernel logs; - is standard input (default: the kernel's, of this boot and the last)")
      ->type_name("FILE");
  return [files](bool json) {
    Triage triage;
    if (files->empty()) {
      read_own_logs(triage);
    }
    for (const std::string& name : *files) {
      read_log(name, triage);
    }
    const TriageResult result = triage.finish();
    print(json ? triage_json(result) : triage_text(result));
    return 0;
  };
}

}  // namespace rigcheck
