#include "formats/workflow/shell.hpp"

#include <doctest/doctest.h>

namespace troupe::formats {
namespace {

using Arguments = std::vector<std::string>;

Arguments arguments_for(std::string_view shell, std::string_view path = "/s") {
  return shell_command(shell, path).value().arguments;
}

TEST_CASE("named shells get GitHub's arguments") {
  CHECK(arguments_for("") == Arguments{"bash", "-e", "/s.sh"});
  CHECK(arguments_for("bash") == Arguments{"bash", "--noprofile", "--norc", "-e", "-o", "pipefail", "/s.sh"});
  CHECK(arguments_for("sh") == Arguments{"sh", "-e", "/s.sh"});
  CHECK(arguments_for("python") == Arguments{"python", "/s.py"});
  CHECK(shell_command("pwsh", "/s").value().prologue == "$ErrorActionPreference = 'stop'\n");
}

TEST_CASE("a custom shell is split at spaces outside double quotes") {
  CHECK(arguments_for(R"(bash  -c "echo \"a\"; . {0}" "")") == Arguments{"bash", "-c", R"(echo "a"; . /s.sh)", ""});
  CHECK(shell_command("perl", "/s").error().starts_with("unknown shell 'perl'"));
  CHECK_FALSE(shell_command("cmd /c {0}", "/s").has_value());
}

TEST_CASE("the script's path stays text") {
  CHECK(arguments_for("perl {0}", "/a \"b\" {0}") == Arguments{"perl", "/a \"b\" {0}"});
  CHECK(arguments_for("pwsh", "/it's") == Arguments{"pwsh", "-command", ". '/it''s.ps1'"});
}

}  // namespace
}  // namespace troupe::formats
