#include <doctest/doctest.h>
#include <fcntl.h>
#include <pty.h>
#include <sys/mman.h>

#include <thread>

#include "cli/file.hpp"
#include "cli/hidden_input.hpp"

namespace troupe::cli {
namespace {

Result<std::string> value_from(const std::string& input, decltype(&read_hidden_value) read = read_hidden_value) {
  const Descriptor file(memfd_create("input", 0));
  REQUIRE(write_all(file, input));
  lseek(file.get(), 0, SEEK_SET);
  return read("", file.get());
}

bool echoes(const Descriptor& terminal) {
  termios modes{};
  return tcgetattr(terminal.get(), &modes) == 0 && (modes.c_lflag & ECHO) != 0;
}

TEST_CASE("a value loses exactly one line end") {
  CHECK(value_from("a\n").value() == "a");
  CHECK(value_from("a\r\n").value() == "a");
  CHECK(value_from("a\nb\n\n").value() == "a\nb\n");
  CHECK(value_from(std::string(" \0\xff\r", 4)).value() == std::string(" \0\xff\r", 4));
  CHECK(value_from("a\r\nb\n", read_hidden_line).value() == "a");
}

TEST_CASE("a value may reach its limit, but not pass it") {
  const std::string longest(kMaxHiddenBytes, 'x');
  CHECK(value_from(longest + "\r\n").value() == longest);
  CHECK(value_from(longest + "x").error().exit == Exit::kUsage);
  CHECK_FALSE(value_from(longest + "\r\n\n"));
}

TEST_CASE("a terminal does not echo a value, and echoes again afterwards") {
  int keyboard_end = -1;
  int program_end = -1;
  REQUIRE(openpty(&keyboard_end, &program_end, nullptr, nullptr, nullptr) == 0);
  const Descriptor keyboard(keyboard_end);
  const Descriptor terminal(program_end);
  const std::jthread typist([&] {
    while (echoes(terminal)) std::this_thread::yield();
    write_all(keyboard, "hunter2\n");
  });
  CHECK(read_hidden_value("", terminal.get()).value() == "hunter2");
  CHECK(echoes(terminal));
}

}  // namespace
}  // namespace troupe::cli
