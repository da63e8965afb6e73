#pragma once

#include "stress/loader/sample_list.hpp"
#include "stress/loader/sample_reader.hpp"
#include "stress/process/socket.hpp"

namespace rigcheck {

// A request is a packet of sample ids, perhaps with a spent batch to close. The answer is this receipt, with a fresh
// shared-memory file that holds the images' tensors and then an Observation for each sample.
struct Receipt {
  std::uint64_t images = 0;
  std::uint64_t samples = 0;
  Digest observations = 0;

  [[nodiscard]] Bytes tensor_bytes() const { return images * kTensorBytes; }
  [[nodiscard]] Bytes file_size() const { return tensor_bytes() + (samples * sizeof(Observation)); }
};

// The steps of one loader worker: each makes a batch. A closed socket ends it.
Spawner::ChildStep decoder_steps(const Dataset& dataset, const SampleList& list, std::uint64_t crop_seed);

}  // namespace rigcheck
