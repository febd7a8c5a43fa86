#include "cli/hidden_input.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <cstdlib>
#include <utility>

#include "cli/console.hpp"
#include "cli/file.hpp"
#include "cli/signals.hpp"

namespace troupe::cli {
namespace {

// Linux drops what is typed past this in one line, its end included.
constexpr size_t kTerminalLineBytes = 4096;

// Stops once there is more than a value and its line end can be.
Result<std::string> read_input(int input, bool one_line) {
  std::string text;
  for (char byte = 0; text.size() <= kMaxHiddenBytes + 2 && !(one_line && byte == '\n'); text += byte) {
    const ssize_t count = read(input, &byte, 1);
    if (count < 0) return fail(Exit::kUsage, keeper::cannot("read", "standard input").error());
    if (count == 0) break;
  }
  return text;
}

Result<std::string> read_from_terminal(std::string_view prompt, int input, const termios& usual) {
  // Flushing keeps the rest of a pasted secret from reaching the shell.
  const auto restore = [&] {
    tcsetattr(input, TCSAFLUSH, &usual);
    Console().err("\n");
  };
  const HeldSignals held;
  const Interrupts interrupts(held, [&](bool /*force*/) {
    restore();
    std::_Exit(std::to_underlying(Exit::kFailed));
  });

  termios silent = usual;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO | ECHONL);
  if (tcsetattr(input, TCSANOW, &silent) != 0) return fail(Exit::kFailed, keeper::cannot("turn off echo").error());
  Console().err(prompt);
  Result<std::string> line = read_input(input, /*one_line=*/true);
  int unread = 0;
  ioctl(input, FIONREAD, &unread);
  restore();
  if (line && (unread > 0 || line->size() >= kTerminalLineBytes)) {
    return fail(Exit::kUsage, "a terminal takes one line of less than 4 KiB; give this value through a pipe or a file");
  }
  return line;
}

Result<std::string> read_hidden(std::string_view prompt, int input, bool one_line) {
  termios usual{};
  const bool is_terminal = tcgetattr(input, &usual) == 0;
  Result<std::string> text = is_terminal ? read_from_terminal(prompt, input, usual) : read_input(input, one_line);
  if (!text) return text;
  if (text->ends_with('\n')) text->resize(text->size() - (text->ends_with("\r\n") ? 2 : 1));
  if (text->size() <= kMaxHiddenBytes) return text;
  return fail(Exit::kUsage, fmt::format("standard input is past the limit of {} KiB", kMaxHiddenBytes >> 10));
}

}  // namespace

Result<std::string> read_hidden_value(std::string_view prompt, int input) {
  return read_hidden(prompt, input, /*one_line=*/false);
}

Result<std::string> read_hidden_line(std::string_view prompt, int input) {
  return read_hidden(prompt, input, /*one_line=*/true);
}

}  // namespace troupe::cli
