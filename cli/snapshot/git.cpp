#include "cli/snapshot/git.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>

#include "cli/file.hpp"
#include "formats/text.hpp"

namespace troupe::cli {
namespace {

// The user's settings stay: they say which files are ignored and which repositories are safe.
std::vector<char*> git_environment() {
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    const bool is_setting = text.starts_with("GIT_CONFIG_") || text.starts_with("GIT_EXEC_PATH=");
    if (is_setting || !text.starts_with("GIT_")) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

// Returns the wait status.
std::expected<int, std::string> run_process(std::vector<std::string>& command, int out, int err) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&files, err, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);

  // Ctrl-C ends git even while this process holds signals back.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, words.front(), &files, &attributes, words.data(), git_environment().data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return std::unexpected(std::strerror(error));

  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) return std::unexpected(std::strerror(errno));
  return status;
}

std::expected<std::string, std::string> read_back(const Descriptor& file) {
  lseek(file.get(), 0, SEEK_SET);
  if (auto text = read_all(file)) return std::move(*text);
  return keeper::cannot("read the output of git");
}

}  // namespace

bool is_work_tree(const std::filesystem::path& directory) {
  // In a linked work tree or a submodule, .git is a file.
  std::error_code ignored;
  return is_regular_file(directory / ".git", ignored) || exists(directory / ".git" / "HEAD", ignored);
}

std::optional<std::filesystem::path> find_work_tree(std::filesystem::path directory) {
  while (!is_work_tree(directory)) {
    if (!directory.has_relative_path()) return std::nullopt;
    directory = directory.parent_path();
  }
  return directory;
}

std::expected<std::string, std::string> git(const std::filesystem::path& directory,
                                            std::vector<std::string> arguments) {
  const std::string name = arguments.front();
  arguments.insert(arguments.begin(),
                   {"git", "-C", directory, "-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", "-c",
                    "core.splitIndex=false", "-c", "protocol.file.allow=always"});

  const Descriptor out(memfd_create("git-out", MFD_CLOEXEC));
  const Descriptor err(memfd_create("git-err", MFD_CLOEXEC));
  const auto status = run_process(arguments, out.get(), err.get());
  if (!status) return std::unexpected("cannot run git: " + status.error());
  if (*status == 0) return read_back(out);
  return std::unexpected(
      fmt::format("git {} failed in {}: {}", name, directory.native(), formats::trimmed(read_back(err).value_or(""))));
}

}  // namespace troupe::cli
