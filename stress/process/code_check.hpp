#pragma once

#include <functional>
#include <optional>

#include "common/fault.hpp"
#include "stress/process/code_digests.hpp"

namespace rigcheck {

// Compares this process's code, as it lies in RAM, with the digests. Libraries that are opened later, as NVIDIA's
// are, have none.
class CodeCheck {
 public:
  enum class Reason : std::uint8_t {
    kRoutine,  // nothing has gone wrong: the pages in use, and only a single flipped bit, since tracers patch code too
    kTrouble,  // the pages in use
    kProof,    // every page, and it waits for the digests
  };

  explicit CodeCheck(int digests_file);

  // It allocates only once it has found damage. `beat` is called while it waits.
  [[nodiscard]] std::optional<Fault> find_damage(Reason reason, const std::function<void()>& beat = {}) const;

 private:
  CodeDigests digests_;
  std::vector<CodeSegment> segments_ = loaded_code();
  std::vector<std::uint64_t> file_ids_;
};

}  // namespace rigcheck
