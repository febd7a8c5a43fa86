#include "formats/workflow/shell.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "formats/text.hpp"

namespace troupe::formats {
namespace {

constexpr std::string_view kScriptPlaceholder = "{0}";

struct KnownShell {
  std::string_view program;
  std::string_view arguments;
  std::string_view extension;
  std::string_view prologue;
  std::string_view epilogue;
};

constexpr auto kKnownShells = std::to_array<KnownShell>({
    {"bash", "--noprofile --norc -e -o pipefail {0}", ".sh"},
    {"sh", "-e {0}", ".sh"},
    {"python", "{0}", ".py"},
    {"pwsh", R"(-command ". '{0}'")", ".ps1", "$ErrorActionPreference = 'stop'\n",
     "\nif ((Test-Path -LiteralPath variable:\\LASTEXITCODE)) { exit $LASTEXITCODE }"},
});

// As GitHub's runner splits them: only double quotes group, and `\"` is a quote.
std::vector<std::string> split_arguments(std::string_view line) {
  std::vector<std::string> arguments;
  bool in_argument = false;
  bool in_quote = false;
  for (size_t i = 0; i < line.size(); ++i) {
    if (!in_quote && (line[i] == ' ' || line[i] == '\t' || line[i] == '\n')) {
      in_argument = false;
      continue;
    }
    if (!std::exchange(in_argument, true)) arguments.emplace_back();
    if (line[i] == '"') {
      in_quote = !in_quote;
      continue;
    }
    if (line.substr(i).starts_with("\\\"")) ++i;
    arguments.back() += line[i];
  }
  return arguments;
}

std::string replaced(std::string text, std::string_view pattern, std::string_view replacement) {
  for (size_t at = text.find(pattern); at != std::string::npos; at = text.find(pattern, at + replacement.size())) {
    text.replace(at, pattern.size(), replacement);
  }
  return text;
}

}  // namespace

std::expected<ShellCommand, std::string> shell_command(std::string_view shell, std::string_view script_path) {
  if (is_windows_shell(shell)) return std::unexpected("the Windows shell " + in_quotes(shell) + " is not supported");
  std::vector<std::string> arguments = split_arguments(shell);
  if (arguments.empty()) arguments = {"bash", "-e", std::string(kScriptPlaceholder)};

  const auto* found = std::ranges::find(kKnownShells, fold_case(arguments.front()), &KnownShell::program);
  const KnownShell known = found != kKnownShells.end() ? *found : KnownShell{};
  std::string path = std::string(script_path).append(known.extension);
  std::string inserted = path;
  if (arguments.size() == 1 && !known.program.empty()) {
    arguments = split_arguments(std::string(known.program).append(" ").append(known.arguments));
    if (known.program == "pwsh") inserted = replaced(path, "'", "''");
  }

  if (std::ranges::none_of(arguments,
                           [](const std::string& argument) { return argument.contains(kScriptPlaceholder); })) {
    // A long text would be shortened, and a secret in it then not be masked.
    return std::unexpected("unknown shell " + (shell.size() <= 100 ? in_quotes(shell) : "command") +
                           "; use bash, sh, python, pwsh, or a command with {0} for the script, such as 'perl {0}'");
  }
  for (std::string& argument : arguments) argument = replaced(std::move(argument), kScriptPlaceholder, inserted);
  return ShellCommand{std::move(arguments), std::string(known.extension), std::move(path), std::string(known.prologue),
                      std::string(known.epilogue)};
}

bool is_windows_shell(std::string_view shell) {
  shell = trimmed(shell);
  const std::string_view program = shell.substr(0, shell.find(' '));
  return equal_ignoring_case(program, "cmd") || equal_ignoring_case(program, "powershell");
}

}  // namespace troupe::formats
