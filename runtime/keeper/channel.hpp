#pragma once

#include <google/protobuf/message_lite.h>

#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/keeper/descriptor.hpp"

namespace troupe::keeper {

// The keeper's socket, in its directory.
inline constexpr const char* kSocketName = "socket";

// A message after its length, four bytes little-endian.
std::string frame(const google::protobuf::MessageLite& message);

// Parses the frame at the start of `bytes` and steps past it. False if it is not all there or is not a message.
bool unframe(std::string_view& bytes, google::protobuf::MessageLite& message);

// Framed messages, and descriptors with them, over a Unix stream socket that may block or not.
class Channel {
 public:
  static constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;
  static constexpr std::size_t kMaxDescriptors = 2;

  explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}

  int socket() const { return socket_.get(); }

  // Both write what the socket takes and keep the rest. False, with errno set, if the other end is gone.
  bool send(const google::protobuf::MessageLite& message, std::vector<Descriptor> descriptors = {});
  bool flush();
  bool has_unsent() const { return !unsent_.empty(); }

  // Reads once. False if the stream is over: errno is then 0 for a plain end.
  bool fill();
  // Takes the next message, if the whole of it has been read.
  bool next(google::protobuf::MessageLite& message);
  // Reads until there is a message, on a socket that blocks.
  bool receive(google::protobuf::MessageLite& message);
  // The oldest descriptor received and not yet taken, if any.
  Descriptor take_descriptor();

 private:
  struct Unsent {
    std::string bytes;
    std::vector<Descriptor> descriptors;
    std::size_t written = 0;
  };

  ssize_t write_some(const Unsent& unsent);

  Descriptor socket_;
  std::list<Unsent> unsent_;
  std::string unread_;
  std::list<Descriptor> received_;
};

struct SocketPair {
  Descriptor ours;
  Descriptor theirs;
};

// Both ends block, and close on exec.
Fallible<SocketPair> make_socket_pair();

}  // namespace troupe::keeper
