#include "workers/capture/network_watch.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>

namespace rea::capture {
namespace {

constexpr int first_unprivileged_port = 1024;

template <class Value>
bool read_value(Tracee caller, std::uint64_t address, Value& value) {
  return caller.read_memory(address, std::as_writable_bytes(std::span(&value, 1)));
}

std::vector<Peer> peers_of(Tracee caller, const CallRule& rule, const SystemCall& call) {
  if (rule.number == SYS_sendto && call.pointer(rule.subject + 1) == 0) return {};
  if (rule.number != SYS_sendmsg && rule.number != SYS_sendmmsg) {
    return {read_peer(caller, call.pointer(rule.subject), call.pointer(rule.subject + 1),
                      rule.number == SYS_sendto)};
  }
  const std::size_t count = rule.number == SYS_sendmsg
                                ? 1
                                : std::min<std::size_t>(static_cast<unsigned>(call.integer(2)), UIO_MAXIOV);
  std::vector<Peer> peers;
  for (std::size_t index = 0; index < count; ++index) {
    msghdr message{};
    if (!read_value(caller, call.pointer(rule.subject) + index * sizeof(mmsghdr), message)) {
      peers.push_back({std::string(unreadable_peer)});
      break;
    }
    if (message.msg_name == nullptr) continue;
    peers.push_back(
        read_peer(caller, reinterpret_cast<std::uint64_t>(message.msg_name), message.msg_namelen, true));
  }
  return peers;
}

// The name in the one question of a DNS query. Empty for anything else.
std::string name_in_query(std::string_view message) {
  using namespace std::string_view_literals;
  constexpr std::size_t header_bytes = 12;
  constexpr std::size_t longest_label = 63;
  const bool is_query =
      message.size() > header_bytes && (message[2] & 0xf8) == 0 && message.substr(4, 6) == "\0\1\0\0\0\0"sv;
  if (!is_query) return {};
  std::string name;
  for (message.remove_prefix(header_bytes); !message.empty();) {
    const auto length = static_cast<unsigned char>(message.front());
    if (length == 0) return message.size() >= 5 && message.substr(3, 2) == "\0\1"sv ? name : "";
    if (length > longest_label || length >= message.size()) break;
    name.append(name.empty() ? "" : ".").append(message.substr(1, length));
    message.remove_prefix(length + 1U);
  }
  return {};
}

// Resolvers send a query in one piece, and those that they send together ask for one name.
std::string name_looked_up(Tracee caller, const CallRule& rule, const SystemCall& call) {
  std::uint64_t start = call.pointer(1);
  std::uint64_t size = call.pointer(2);
  if (rule.number == SYS_sendmsg || rule.number == SYS_sendmmsg) {
    msghdr message{};
    iovec piece{};
    if (!read_value(caller, call.pointer(1), message) || message.msg_iovlen == 0 ||
        !read_value(caller, reinterpret_cast<std::uint64_t>(message.msg_iov), piece))
      return {};
    start = reinterpret_cast<std::uint64_t>(piece.iov_base);
    size = piece.iov_len;
  } else if (rule.number != SYS_sendto) {
    return {};
  }
  constexpr std::uint64_t longest_question = 12 + 255 + 4;
  std::string bytes(std::min(size, longest_question), '\0');
  return caller.read_memory(start, std::as_writable_bytes(std::span(bytes))) ? name_in_query(bytes) : "";
}

}  // namespace

std::vector<std::size_t> NetworkWatch::record_peers(Tracee caller, const CallRule& rule,
                                                    const SystemCall& call) {
  std::vector<std::size_t> places;
  if (std::string name = records_lookups_ ? name_looked_up(caller, rule, call) : ""; !name.empty()) {
    if (const auto place = attempts_.record(AttemptKind::NETWORK, "lookup", std::move(name), {}))
      places.push_back(*place);
  }
  for (Peer& peer : peers_of(caller, rule, call)) {
    if (peer.text.empty()) continue;
    named_ports_.insert(peer.port);
    if (const auto place = attempts_.record(AttemptKind::NETWORK, rule.name, std::move(peer.text), {})) {
      places.push_back(*place);
    }
  }
  return places;
}

void NetworkWatch::learn_port(Tracee caller, const CallRule& rule, const SystemCall& call) {
  socklen_t length = 0;
  if (call.pointer(rule.subject) == 0 || !read_value(caller, call.pointer(rule.subject + 1), length)) return;
  const int port = read_peer(caller, call.pointer(rule.subject), length).port;
  if (port >= first_unprivileged_port && !named_ports_.contains(port)) chosen_ports_.insert(port);
}

}  // namespace rea::capture
