#include "runtime/keeper/launcher.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "runtime/keeper/channel.hpp"

namespace troupe::keeper {
namespace {

namespace fs = std::filesystem;

// Jobs of an ordinary user's node have that user's id, so permissions do not keep them out of these.
std::vector<fs::path> personal_directories() {
  std::vector<fs::path> directories{"/run/user"};
  if (const char* home = std::getenv("HOME")) directories.emplace_back(home);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16 << 10> strings{};
  getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  if (found != nullptr) directories.emplace_back(found->pw_dir);
  return directories;
}

v1::KeeperSettings settings_message(const Settings& settings) {
  v1::KeeperSettings message;
  message.set_isolated(settings.isolation == Isolation::namespaces);
  message.set_ends_with_node(settings.ends_with_node);
  message.set_log_limit_bytes(settings.log_limit_bytes);
  message.set_interrupt_grace_ms(settings.interrupt_grace.count());
  message.set_terminate_grace_ms(settings.terminate_grace.count());

  std::vector<fs::path> hidden = geteuid() == 0 ? std::vector<fs::path>() : personal_directories();
  hidden.push_back(settings.hidden);
  for (const fs::path& path : hidden) {
    std::error_code missing;
    const fs::path real = fs::canonical(path, missing);
    if (!missing && real != "/") message.add_hidden(real.string());
  }
  return message;
}

// Runs the program with `input` as its standard input and nothing else of this process.
Fallible<pid_t> spawn_keeper(const Settings& settings, const Descriptor& input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);

  sigset_t none;
  sigset_t all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const std::array<const char*, 4> arguments{"troupe-keeper", "serve", settings.directory.c_str(), nullptr};
  const std::array<char*, 1> environment{};
  pid_t pid = 0;
  const int error = posix_spawn(&pid, settings.program.c_str(), &actions, &attributes,
                                const_cast<char* const*>(arguments.data()), environment.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  if (error != 0) return cannot("start the keeper", settings.program.string());
  return pid;
}

}  // namespace

Fallible<Descriptor> dial_keeper(const fs::path& directory) {
  const Descriptor opened(open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!opened && errno == ENOENT) return Descriptor();
  if (!opened) return cannot("open", directory.string());

  // The directory's own path may be too long for a socket address.
  const std::string path = "/proc/self/fd/" + std::to_string(opened.get()) + "/" + kSocketName;
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);

  Descriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection) return cannot("make a socket");
  if (TEMP_FAILURE_RETRY(connect(connection.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)) == 0) {
    return connection;
  }
  if (errno == ENOENT || errno == ECONNREFUSED) return Descriptor();
  return cannot("connect to the keeper in", directory.string());
}

Fallible<Descriptor> launch_keeper(const Settings& settings) {
  std::error_code error;
  fs::create_directories(settings.directory, error);
  if (error) return std::unexpected("cannot make " + settings.directory.string() + ": " + error.message());

  auto sockets = make_socket_pair();
  if (!sockets) return std::unexpected(sockets.error());
  const std::string bytes = frame(settings_message(settings));
  if (write(sockets->ours.get(), bytes.data(), bytes.size()) != std::ssize(bytes)) return cannot("write to a socket");

  const auto pid = spawn_keeper(settings, sockets->theirs);
  if (!pid) return std::unexpected(pid.error());
  TEMP_FAILURE_RETRY(waitpid(*pid, nullptr, 0));  // It forks at once, and the child goes on.
  return std::move(sockets->ours);
}

}  // namespace troupe::keeper
