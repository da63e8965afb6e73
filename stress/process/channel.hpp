#pragma once

#include "common/events.hpp"
#include "common/socket.hpp"
#include "reports/journal/records.hpp"

// How workers and monitors tell the scheduler what they found: one journal line in each packet.
namespace rigcheck {

inline void send_event(int channel, const Event& event) {
  const std::string line = std::visit([](const auto& value) { return encode_record(value); }, event);
  send_packet(channel, std::as_bytes(std::span(line)));
}

inline Record event_in(const Packet& packet) {
  return decode_record(packet.text()).value_or(Shortfall{"a message between rigcheck's processes was garbled"});
}

}  // namespace rigcheck
