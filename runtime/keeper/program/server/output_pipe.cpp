#include "runtime/keeper/program/server/output_pipe.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>

namespace troupe::keeper {
namespace {

constexpr std::size_t kPipeReadBytes = 256 << 10;
// A user has a quota of pipe memory, so only a pipe that fills up is enlarged.
constexpr ssize_t kBusyPipeBytes = 32 << 10;
constexpr int kLargePipeBytes = 1 << 20;

}  // namespace

Fallible<Descriptor> OutputPipe::open(EventLoop& loop, uid_t owner) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return cannot("make a pipe");
  pipe_ = Descriptor(ends[0]);
  Descriptor written(ends[1]);
  keep_open_ = Descriptor(fcntl(written.get(), F_DUPFD_CLOEXEC, 0));
  if (fcntl(pipe_.get(), F_SETFL, O_NONBLOCK) != 0 || fchown(pipe_.get(), owner, -1) != 0) {
    return cannot("set up a pipe");
  }
  watch_.emplace(loop, pipe_.get(), [this] { read_once(); });
  return written;
}

std::size_t OutputPipe::read_once() {
  // One buffer serves every job, as they share a thread.
  static std::array<char, kPipeReadBytes> buffer;
  const ssize_t count = read(pipe_.get(), buffer.data(), buffer.size());
  if (count < 0 && errno == EAGAIN) return 0;
  if (count <= 0) {
    watch_.reset();
    pipe_ = Descriptor();
    filter_.flush();
    return 0;
  }
  if (count >= kBusyPipeBytes && !std::exchange(enlarged_, true)) fcntl(pipe_.get(), F_SETPIPE_SZ, kLargePipeBytes);
  filter_.feed({buffer.data(), static_cast<std::size_t>(count)});
  return count;
}

// Reads only what is there now, as a background process may write for ever.
void OutputPipe::drain() {
  keep_open_ = Descriptor();
  int waiting = 0;
  if (!pipe_ || ioctl(pipe_.get(), FIONREAD, &waiting) != 0) return;
  while (waiting > 0) {
    const std::size_t count = read_once();
    if (count == 0) break;
    waiting -= static_cast<int>(count);
  }
  filter_.flush();
}

}  // namespace troupe::keeper
