#include "cli/console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kConsoleBufferBytes = 64 << 10;
constexpr int kBulkPipeBytes = 1 << 20;

// A line that wrapped would throw off the count of lines to erase.
constexpr std::string_view kWrapOff = "\x1b[?7l";
constexpr std::string_view kWrapOn = "\x1b[?7h";

bool is_terminal(int descriptor) {
  const char* type = std::getenv("TERM");
  return isatty(descriptor) == 1 && (type == nullptr || std::string_view(type) != "dumb");
}

}  // namespace

Console::Console(int out, int err) : out_{out, is_terminal(out)}, err_{err, is_terminal(err)} {}

Console::~Console() {
  set_live({});
  flush();
}

void Console::flush() {
  drain();
  if (!std::exchange(live_changed_, false)) return;
  std::string frame = take_erasure();
  if (!live_.empty()) frame.append(kWrapOff).append(live_).append(kWrapOn);
  lines_drawn_ = std::ranges::count(live_, '\n');
  send(err_, frame);
}

Result<> Console::flush_checked() {
  flush();
  if (out_works()) return {};
  if (out_.error == EPIPE) return fail(Exit::kFailed, "");
  return fail(Exit::kFailed, std::string("cannot write to standard output: ") + std::strerror(out_.error));
}

void Console::set_live(std::string lines) {
  live_changed_ |= lines != live_;
  live_ = std::move(lines);
}

bool Console::out_is_pipe() const {
  struct stat status{};
  return fstat(out_.descriptor, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

Screen Console::screen() const {
  winsize size{};
  if (ioctl(err_.descriptor, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) return {};
  return {.rows = size.ws_row, .columns = size.ws_col};
}

Palette Console::palette_of(const Stream& stream) {
  const char* no_colour = std::getenv("NO_COLOR");
  return Palette(stream.terminal && (no_colour == nullptr || *no_colour == '\0'));
}

void Console::send(Stream& stream, std::string_view text) {
  while (!text.empty() && stream.error == 0) {
    const ssize_t written = ::write(stream.descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = stream.descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      stream.error = errno;
    }
  }
}

void Console::write(Stream& stream, std::string_view text) {
  if (buffered_ != &stream) drain();
  buffered_ = &stream;
  if (buffer_.size() + text.size() < kConsoleBufferBytes) {
    buffer_ += text;
  } else {
    // Bulk output into a pipe of the usual size would wait for its reader every 64 KiB.
    if (!std::exchange(stream.enlarged, true)) fcntl(stream.descriptor, F_SETPIPE_SZ, kBulkPipeBytes);
    drain(text);
  }
}

void Console::drain(std::string_view more) {
  if (buffer_.empty() && more.empty()) return;
  if (buffered_->terminal && lines_drawn_ > 0) {
    send(err_, take_erasure());
    live_changed_ = true;
  }
  send(*buffered_, buffer_);
  send(*buffered_, more);
  buffer_.clear();
}

std::string Console::take_erasure() {
  if (lines_drawn_ == 0) return {};
  return "\r\x1b[" + std::to_string(std::exchange(lines_drawn_, 0)) + "A\x1b[J";
}

Exit print_result(std::string_view text) {
  Console console;
  console.out(text);
  const Result<> printed = console.flush_checked();
  return printed ? Exit::kSuccess : report(printed.error(), console);
}

Exit report(const Failure& failure, Console& console) {
  if (failure.message.empty()) return failure.exit;
  console.err(console.err_palette().paint(Colour::kRed, "troupe:") + " " + printable_lines(failure.message));
  return failure.exit;
}

Exit report(const Failure& failure) {
  Console console;
  return report(failure, console);
}

}  // namespace troupe::cli
