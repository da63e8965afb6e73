#include "stress/loader/decoder_pool.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/errors.hpp"

namespace rigcheck {

namespace {

// Carries a request to the next loader of this stage: the number of the worker, and then the samples.
Path replay_file(const Context& context) { return "replay-" + std::to_string(context.task().seed); }

}  // namespace

DecoderPool::DecoderPool(Context& context, Spawner::ChildStep steps, Source source, std::size_t dataset_size)
    : context_(context), steps_(std::move(steps)), source_(std::move(source)), workers_(context.task().children) {
  take_over_replay(dataset_size);
  // All are forked before any gets work, or on a crowded machine the first would hold up the forking of the rest.
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    start(index);
    context.beat();
  }
  for (std::size_t depth = 1; depth <= kBatchesInFlight; ++depth) {
    for (Worker& worker : workers_) {
      top_up(worker, depth);
      context.beat();
    }
  }
}

void DecoderPool::take_over_replay(std::size_t dataset_size) {
  const Path file = context_.shared().scratch.at(replay_file(context_));
  const std::string saved = read_file(file).value_or("");
  unlink(file.c_str());
  Request request(saved.size() / sizeof(SampleId));
  std::ranges::copy(saved.substr(0, request.size() * sizeof(SampleId)), view_as<char>(std::span(request)).begin());
  if (request.size() > 1 && request.front() < workers_.size() &&
      std::all_of(request.begin() + 1, request.end(), [&](SampleId sample) { return sample < dataset_size; })) {
    workers_[request.front()].requests.emplace_back(request.begin() + 1, request.end());
  }
}

void DecoderPool::start(std::size_t index) {
  Worker& worker = workers_[index];
  worker.child = context_.spawner().spawn(static_cast<int>(index), steps_);
  for (const Request& request : worker.requests) {
    send_packet(worker.child->socket(), std::as_bytes(std::span(request)));
  }
}

void DecoderPool::top_up(Worker& worker, std::size_t depth) {
  if (Request request = worker.requests.size() < depth ? source_() : Request{}; !request.empty()) {
    send_packet(worker.child->socket(), std::as_bytes(std::span(request)), std::exchange(spent_, {}).get());
    worker.requests.push_back(std::move(request));
  }
}

// The successor gets the same requests, which replays the step that crashed.
void DecoderPool::replace(std::size_t index) {
  const Ending ending = workers_[index].child->reap();
  if (ending == Ending::kRestartParent) {
    Request saved = workers_[index].requests.empty() ? Request{} : workers_[index].requests.front();
    saved.insert(saved.begin(), index);
    context_.shared().scratch.write_new(replay_file(context_), std::as_bytes(std::span(saved)));
    throw RestartWorker();
  }
  if (ending != Ending::kRestart) {
    throw Obstacle("one of its workers cannot go on");
  }
  spent_ = Fd();  // or the successor would inherit it
  start(index);
}

std::optional<DecoderPool::Delivery> DecoderPool::receive() {
  if (ready_.empty()) {
    std::vector<int> sockets;
    sockets.reserve(workers_.size());
    for (const Worker& worker : workers_) {
      sockets.push_back(worker.child->socket());
    }
    std::ranges::copy(context_.spawner().wait_for(sockets, 1s), std::back_inserter(ready_));
  }
  if (ready_.empty()) {
    return {};
  }
  const std::size_t index = ready_.front();
  ready_.pop_front();
  Worker& worker = workers_[index];
  auto packet = receive_packet(worker.child->socket());
  if (!packet) {
    return {};
  }
  if (packet->bytes.size() != sizeof(Receipt)) {
    replace(index);
    return {};
  }
  worker.requests.pop_front();
  top_up(worker, kBatchesInFlight);
  Delivery delivery{.file = std::move(packet->file)};
  std::memcpy(&delivery.receipt, packet->bytes.data(), sizeof(Receipt));
  return delivery;
}

bool DecoderPool::drained() const {
  return std::ranges::all_of(workers_, [](const Worker& worker) { return worker.requests.empty(); });
}

void DecoderPool::end_workers() {
  for (const Worker& worker : workers_) {
    shutdown(worker.child->socket(), SHUT_WR);
  }
  for (const Worker& worker : workers_) {
    while (context_.spawner().wait_for(std::array{worker.child->socket()}, 1s).empty()) {
    }
    worker.child->reap();
  }
}

}  // namespace rigcheck
