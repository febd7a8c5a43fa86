#include "runtime/keeper/program/server/daemon.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <climits>
#include <csignal>

#include "runtime/keeper/program/results.hpp"
#include "runtime/keeper/program/server/link.hpp"
#include "runtime/keeper/program/server/registry.hpp"

namespace troupe::keeper {
namespace {

// The clients' connections.
class Reception {
 public:
  Reception(EventLoop& loop, Descriptor listener, Registry& registry)
      : loop_(loop), listener_(std::move(listener)), registry_(registry) {
    watch_listener();
  }

  bool empty() const { return clients_.empty(); }

  // A client that has been greeted knows that the keeper will not exit while it is connected.
  void admit(Channel channel) {
    const std::uint64_t id = admitted_++;
    auto link = std::make_unique<Link<v1::KeeperRequest>>(
        loop_, std::move(channel), [this, id](v1::KeeperRequest& request) { handle(id, request); },
        [this, id] { loop_.dispose(clients_.extract(id)); });
    link->send(done_reply());
    clients_.emplace(id, std::move(link));
  }

 private:
  void watch_listener() {
    watch_.emplace(loop_, listener_.get(), [this] { accept_one(); });
  }

  void accept_one() {
    Descriptor socket(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (socket) return admit(Channel(std::move(socket)));
    // Out of descriptors, the listener stays readable and would keep the loop spinning.
    watch_.reset();
    pause_.emplace(loop_, std::chrono::milliseconds(50), [this] { watch_listener(); });
  }

  void handle(std::uint64_t client, v1::KeeperRequest& request) {
    registry_.handle(request, [this, client, id = request.id()](v1::KeeperReply reply) {
      reply.set_id(id);
      if (const auto found = clients_.find(client); found != clients_.end()) found->second->send(reply);
    });
  }

  EventLoop& loop_;
  const Descriptor listener_;
  Registry& registry_;
  std::optional<EventLoop::Watch> watch_;
  std::optional<EventLoop::Timer> pause_;
  std::map<std::uint64_t, std::unique_ptr<Link<v1::KeeperRequest>>> clients_;
  std::uint64_t admitted_ = 0;
};

void set_up_process() {
  umask(022);
  std::signal(SIGCHLD, SIG_IGN);  // Holders are reaped by the kernel, and missed through their sockets.
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGIO, SIG_IGN);  // Comes if a file is opened while the keeper has a lease on it.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  mallopt(M_ARENA_MAX, 1);
  // The node's scheduling policy is not for jobs.
  const sched_param no_priority{};
  if (sched_getscheduler(0) == SCHED_BATCH) sched_setscheduler(0, SCHED_OTHER, &no_priority);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

// Makes `directory` the working directory, and gives the lock on it, or no descriptor if another keeper has that.
Fallible<Descriptor> occupy(const char* directory, v1::KeeperSettings& settings) {
  std::array<char, PATH_MAX> absolute{};
  if (chdir(directory) != 0 || getcwd(absolute.data(), absolute.size()) == nullptr || chmod(".", S_IRWXU) != 0) {
    return cannot("use", directory);
  }
  settings.add_hidden(absolute.data());
  Descriptor lock(open("lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (lock && flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  return errno == EWOULDBLOCK ? Fallible<Descriptor>() : cannot("lock", directory);
}

Fallible<Descriptor> listen_for_clients() {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(kSocketName).copy(address.sun_path, sizeof address.sun_path - 1);
  unlink(kSocketName);
  Descriptor listener(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener || bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0) {
    return cannot("listen on its socket");
  }
  return listener;
}

void run_keeper(const v1::KeeperSettings& settings, Descriptor listener, Channel starter) {
  EventLoop loop;
  Registry registry(loop, settings);
  Reception reception(loop, std::move(listener), registry);
  reception.admit(std::move(starter));
  while (!reception.empty() || (!settings.ends_with_node() && registry.has_processes())) loop.turn();

  if (settings.ends_with_node()) {
    registry.remove_all();
    while (!registry.empty()) loop.turn();
    return;
  }
  registry.suspend();
  // Destructors would wait for the trash to be emptied, which is left to the next keeper.
  _exit(0);
}

int turn_away(Channel& starter, std::string_view why, v1::KeeperError::Code code = v1::KeeperError::FAILED) {
  starter.send(error_reply(why, code));
  return 1;
}

}  // namespace

int serve(const char* directory, Channel starter) {
  if (const pid_t pid = fork(); pid != 0) return pid > 0 ? 0 : 1;
  setsid();
  set_up_process();

  v1::KeeperSettings settings;
  if (!starter.receive(settings)) return 2;
  const auto lock = occupy(directory, settings);
  if (!lock) return turn_away(starter, lock.error());
  if (!*lock) return turn_away(starter, "another keeper holds the directory", v1::KeeperError::UNKNOWN);
  auto listener = listen_for_clients();
  if (!listener) return turn_away(starter, listener.error());

  run_keeper(settings, std::move(*listener), std::move(starter));
  return 0;
}

}  // namespace troupe::keeper
