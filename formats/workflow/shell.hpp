#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::formats {

// How to run a `run` step: write `prologue`, the script and `epilogue` to `script_path`, then start `arguments`.
struct ShellCommand {
  std::vector<std::string> arguments;  // The first is a program to look up in PATH.
  std::string extension;               // Such as ".sh"; may be empty.
  std::string script_path;             // The given path with `extension` added.
  std::string prologue;
  std::string epilogue;
};

// `shell` is empty for the default, a name such as "bash", or a command line with `{0}` for the script. `script_path`
// has no extension; it stays one argument whatever it holds.
std::expected<ShellCommand, std::string> shell_command(std::string_view shell, std::string_view script_path);

// Whether the shell exists only on Windows.
bool is_windows_shell(std::string_view shell);

}  // namespace troupe::formats
