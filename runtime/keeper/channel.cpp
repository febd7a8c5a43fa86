#include "runtime/keeper/channel.hpp"

#include <endian.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>

namespace troupe::keeper {
namespace {

constexpr std::size_t kLengthBytes = sizeof(std::uint32_t);

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(sizeof(int) * Channel::kMaxDescriptors)> bytes{};
};

std::size_t announced_length(std::string_view bytes) {
  std::uint32_t length = 0;
  if (bytes.size() >= kLengthBytes) std::memcpy(&length, bytes.data(), kLengthBytes);
  return le32toh(length);
}

bool holds_frame(std::string_view bytes) { return bytes.size() >= kLengthBytes + announced_length(bytes); }

}  // namespace

std::string frame(const google::protobuf::MessageLite& message) {
  std::string bytes(kLengthBytes, '\0');
  message.AppendToString(&bytes);
  const std::uint32_t length = htole32(bytes.size() - kLengthBytes);
  std::memcpy(bytes.data(), &length, kLengthBytes);
  return bytes;
}

bool unframe(std::string_view& bytes, google::protobuf::MessageLite& message) {
  if (!holds_frame(bytes)) return false;
  const std::string_view body = bytes.substr(kLengthBytes, announced_length(bytes));
  if (!message.ParseFromArray(body.data(), static_cast<int>(body.size()))) return false;
  bytes.remove_prefix(kLengthBytes + body.size());
  return true;
}

bool Channel::send(const google::protobuf::MessageLite& message, std::vector<Descriptor> descriptors) {
  unsent_.push_back({frame(message), std::move(descriptors)});
  return flush();
}

bool Channel::flush() {
  while (!unsent_.empty()) {
    Unsent& first = unsent_.front();
    const ssize_t written = write_some(first);
    if (written < 0 && errno == EAGAIN) return true;
    if (written < 0) {
      unsent_.clear();
      return false;
    }
    first.descriptors.clear();
    first.written += written;
    if (first.written == first.bytes.size()) unsent_.pop_front();
  }
  return true;
}

ssize_t Channel::write_some(const Unsent& unsent) {
  iovec data{const_cast<char*>(unsent.bytes.data()) + unsent.written, unsent.bytes.size() - unsent.written};
  msghdr header{.msg_iov = &data, .msg_iovlen = 1};
  ControlBuffer control;
  if (const std::size_t count = unsent.descriptors.size(); count > 0) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(sizeof(int) * count);
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_len = CMSG_LEN(sizeof(int) * count);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    auto* numbers = reinterpret_cast<int*>(CMSG_DATA(rights));
    for (std::size_t i = 0; i < count; ++i) numbers[i] = unsent.descriptors[i].get();
  }
  return TEMP_FAILURE_RETRY(sendmsg(socket(), &header, MSG_NOSIGNAL));
}

bool Channel::fill() {
  if (holds_frame(unread_) || announced_length(unread_) > kMaxMessageBytes) {
    errno = EBADMSG;
    return false;
  }
  std::array<char, 16 << 10> buffer;
  iovec data{buffer.data(), buffer.size()};
  ControlBuffer control;
  msghdr header{.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket(), &header, MSG_CMSG_CLOEXEC));
  if (count == 0) errno = 0;
  if (count <= 0) return errno == EAGAIN;

  unread_.append(buffer.data(), count);
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&header)) {
    const auto* numbers = reinterpret_cast<const int*>(CMSG_DATA(rights));
    for (std::size_t i = 0; i < (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int); ++i) received_.emplace_back(numbers[i]);
  }
  return true;
}

bool Channel::next(google::protobuf::MessageLite& message) {
  std::string_view rest = unread_;
  if (!unframe(rest, message)) {
    // Ending the stream wakes the reader, whose next `fill` reports the malformed message.
    if (holds_frame(rest)) shutdown(socket(), SHUT_RDWR);
    return false;
  }
  std::string(rest).swap(unread_);  // Frees the room that a large message took.
  return true;
}

bool Channel::receive(google::protobuf::MessageLite& message) {
  while (!next(message)) {
    if (!fill()) return false;
  }
  return true;
}

Descriptor Channel::take_descriptor() {
  if (received_.empty()) return {};
  Descriptor oldest = std::move(received_.front());
  received_.pop_front();
  return oldest;
}

Fallible<SocketPair> make_socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return cannot("make a socket");
  return SocketPair{Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace troupe::keeper
