#include "stress/loader/decoder.hpp"

#include <array>

#include "common/errors.hpp"

namespace rigcheck {
namespace {

void append(const Fd& batch, std::span<const std::byte> bytes) {
  checked(write_fully(batch.get(), bytes) ? 0 : -1, "write a batch to shared memory");
}

void make_batch(Context& worker, int socket, std::span<const SampleId> samples, SampleReader& reader,
                const SampleList& list) {
  Random random(mix(worker.task().seed, worker.step_number()));
  const Fd batch = memory_file("rigcheck-batch", 0);
  std::vector<Observation> observations;
  Receipt receipt;
  for (const SampleId sample : samples) {
    worker.follow_route();
    list.dirty_for_one_image(worker, random);
    const bool drop = random.between(0, 1) < worker.settings().cache_misses;
    observations.push_back(reader.load(sample, drop ? SampleReader::Cache::kDropAfter : SampleReader::Cache::kUse));
    if (observations.back().outcome == Outcome::kImage) {
      worker.hand_off(Step::kSharedMemory, reader.tensor());
      append(batch, reader.tensor());
      ++receipt.images;
    }
    if (worker.should_wrap_up()) {
      break;
    }
  }
  const auto bytes = std::as_writable_bytes(std::span(observations));
  receipt.samples = observations.size();
  receipt.observations = digest(bytes);
  worker.hand_off(Step::kReceipt, bytes);
  append(batch, bytes);
  send_packet(socket, std::as_bytes(std::span(&receipt, 1)), batch.get());
}

}  // namespace

Spawner::ChildStep decoder_steps(const Dataset& dataset, const SampleList& list, std::uint64_t crop_seed) {
  // The reader is made in the child, whose Context it needs.
  return [&dataset, &list, crop_seed, reader = std::shared_ptr<SampleReader>()](Context& worker, int socket) mutable {
    if (!reader) {
      reader = std::make_shared<SampleReader>(worker, dataset, crop_seed);
    }
    std::optional<Packet> request;
    while (!(request = receive_packet(socket))) {
      worker.spawner().wait_for(std::array{socket}, 1s);
    }
    request->file = Fd();
    if (request->bytes.empty()) {
      list.check_own_copies(worker);
      return false;
    }
    make_batch(worker, socket, view_as<const SampleId>(std::span(request->bytes)), *reader, list);
    return true;
  };
}

}  // namespace rigcheck
