// How workers and monitors tell the scheduler what they found: one journal line in each packet, or from a crash
// handler, which cannot make one, a CrashNote.
#pragma once

#include <cstring>

#include "reports/journal/records.hpp"
#include "stress/process/socket.hpp"
#include "stress/process/vitals.hpp"

namespace rigcheck {

inline void send_event(int channel, const Event& event) {
  const std::string line = std::visit([](const auto& value) { return encode_record(value); }, event);
  send_packet(channel, std::as_bytes(std::span(line)));
}

inline std::optional<CrashNote> crash_in(const Packet& packet) {
  if (packet.bytes.size() != sizeof(CrashNote) || packet.text().starts_with('{')) {
    return {};
  }
  CrashNote note;
  std::memcpy(&note, packet.bytes.data(), sizeof note);
  return note;
}

inline Record event_in(const Packet& packet) {
  return decode_record(packet.text()).value_or(Shortfall{"a message between rigcheck's processes was garbled"});
}

}  // namespace rigcheck
