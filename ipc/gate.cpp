#include "ipc/gate.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "ipc/error.h"

namespace rea {
namespace {

// A reply is its error number, then its text, with at most one descriptor alongside.
class ReplyPacket {
 public:
  ReplyPacket(int& error, std::span<char> text)
      : parts_{{{&error, sizeof error}, {text.data(), text.size()}}} {
    header.msg_iov = parts_.data();
    header.msg_iovlen = parts_.size();
    header.msg_control = control_.data();
    header.msg_controllen = control_.size();
  }

  msghdr header{};

 private:
  std::array<iovec, 2> parts_;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
};

bool send_reply(int socket, GateReply reply) {
  ReplyPacket packet(reply.error, reply.text);
  if (const int descriptor = reply.file.get(); descriptor >= 0) {
    cmsghdr* rights = CMSG_FIRSTHDR(&packet.header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof descriptor);
    std::memcpy(CMSG_DATA(rights), &descriptor, sizeof descriptor);
  } else {
    packet.header.msg_controllen = 0;
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket, &packet.header, MSG_NOSIGNAL)) >= 0;
}

}  // namespace

std::pair<Fd, Fd> make_gate() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "make a socket pair");
  return {Fd(ends[0]), Fd(ends[1])};
}

void serve_gate(int socket, const std::function<GateReply(GateRequest, const std::string&)>& answer) {
  std::array<char, 1 + PATH_MAX> request{};
  while (true) {
    const ssize_t size = TEMP_FAILURE_RETRY(read(socket, request.data(), request.size()));
    if (size <= 0) return;
    // A request that fills the buffer may have been cut.
    GateReply reply = static_cast<std::size_t>(size) == request.size()
                          ? GateReply{.error = ENAMETOOLONG}
                          : answer(static_cast<GateRequest>(request[0]), {&request[1], &request[size]});
    if (!send_reply(socket, std::move(reply))) return;
  }
}

GateReply Gate::ask(GateRequest request, std::string_view argument) {
  if (argument.size() >= PATH_MAX) return {.error = ENAMETOOLONG};
  GateReply reply;
  std::array<char, PATH_MAX> text{};
  ReplyPacket packet(reply.error, text);

  const std::lock_guard lock(mutex_);
  write_all(socket_.get(), static_cast<char>(request) + std::string(argument));
  const auto size = static_cast<std::size_t>(checked(
      TEMP_FAILURE_RETRY(recvmsg(socket_.get(), &packet.header, MSG_CMSG_CLOEXEC)), "read from a gate"));
  if (size < sizeof reply.error) return {.error = EPIPE};
  reply.text.assign(text.data(), size - sizeof reply.error);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&packet.header)) {
    int descriptor = -1;
    std::memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    reply.file = Fd(descriptor);
  }
  return reply;
}

}  // namespace rea
