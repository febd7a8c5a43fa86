#include "runtime/keeper/program/server/holder_pool.hpp"

#include <malloc.h>
#include <sched.h>

#include <array>
#include <csignal>
#include <thread>

#include "runtime/keeper/program/process_tree.hpp"

namespace troupe::keeper {
namespace {

using namespace std::chrono_literals;

// A holder has a copy of the host's mounts, which should not grow stale, and an idle keeper should hold no memory.
constexpr auto kHolderReuseAge = 10s;
constexpr auto kSweepInterval = 2s;
constexpr std::size_t kMaxSpareHolders = 32;
constexpr int kMaxKillRounds = 200;

bool is_reusable(const HolderProcess& holder) {
  return !holder.link.ended() && EventLoop::Clock::now() - holder.born < kHolderReuseAge;
}

// Runs in the keeper's memory. /proc/self/exe is this very program even after an upgrade has replaced its file.
int become_holder(void* socket) {
  const std::array<const char*, 3> arguments{"troupe-keeper", "hold", nullptr};
  dup2(*static_cast<int*>(socket), STDIN_FILENO);
  execv("/proc/self/exe", const_cast<char* const*>(arguments.data()));
  return 127;
}

}  // namespace

HolderProcess::HolderProcess(EventLoop& loop, pid_t pid, Channel channel)
    : pid(pid),
      link(
          loop, std::move(channel),
          [this](v1::HolderEvent& event) {
            if (listener != nullptr) listener->on_holder_event(event);
          },
          [this] {
            if (listener != nullptr) listener->on_holder_lost();
          }) {}

HolderPool::HolderPool(EventLoop& loop, const v1::KeeperSettings& settings, bool reuses)
    : loop_(loop), settings_(settings), reuses_(reuses) {}

Fallible<HolderPool::Spawned> HolderPool::spawn() const {
  auto sockets = make_socket_pair();
  if (!sockets) return std::unexpected(sockets.error());
  alignas(16) std::array<char, 16 << 10> stack;
  int socket = sockets->theirs.get();
  const int flags = CLONE_VM | CLONE_VFORK | SIGCHLD | (settings_.isolated() ? CLONE_NEWPID : 0);
  const pid_t pid = clone(become_holder, stack.data() + stack.size(), flags, &socket);
  if (pid < 0) return cannot(settings_.isolated() ? "start a process in a PID namespace" : "start a process");

  Spawned spawned{pid, Channel(std::move(sockets->ours))};
  v1::HolderRequest request;
  *request.mutable_prepare() = settings_;
  spawned.channel.send(request);
  return spawned;
}

Fallible<> HolderPool::probe() {
  auto spawned = spawn();
  if (!spawned) return std::unexpected(spawned.error());
  v1::HolderEvent answer;
  if (!spawned->channel.receive(answer)) return std::unexpected("cannot run the keeper's program again");
  if (!answer.refusal().empty()) return std::unexpected(answer.refusal());
  keep(std::make_unique<HolderProcess>(loop_, spawned->pid, std::move(spawned->channel)));
  return {};
}

Fallible<std::unique_ptr<HolderProcess>> HolderPool::take(HolderListener& listener) {
  while (!spares_.empty() && !is_reusable(*spares_.front())) {
    loop_.dispose(std::move(spares_.front()));
    spares_.pop_front();
  }
  std::unique_ptr<HolderProcess> holder;
  if (spares_.empty()) {
    auto spawned = spawn();
    if (!spawned) return std::unexpected(spawned.error());
    holder = std::make_unique<HolderProcess>(loop_, spawned->pid, std::move(spawned->channel));
  } else {
    // The one that has waited longest has most likely finished leaving its last sandbox.
    holder = std::move(spares_.front());
    spares_.pop_front();
  }
  holder->listener = &listener;
  taken_.insert(holder->pid);
  return holder;
}

void HolderPool::give_back(std::unique_ptr<HolderProcess> holder) {
  holder->listener = nullptr;
  taken_.erase(holder->pid);
  if (!reuses_ || spares_.size() == kMaxSpareHolders) return loop_.dispose(std::move(holder));
  v1::HolderRequest request;
  request.set_leave(true);
  holder->link.send(request);
  keep(std::move(holder));
}

void HolderPool::destroy(std::unique_ptr<HolderProcess> holder) {
  holder->listener = nullptr;
  taken_.erase(holder->pid);
  loop_.dispose(std::move(holder));

  // The keeper adopts a dead holder's orphans, so they are whatever descends from it and from no other holder.
  std::set<pid_t> others = taken_;
  for (const auto& spare : spares_) others.insert(spare->pid);
  for (int round = 0; round < kMaxKillRounds && signal_descendants(getpid(), SIGKILL, others) > 0; ++round) {
    std::this_thread::sleep_for(2ms);
  }
}

void HolderPool::keep(std::unique_ptr<HolderProcess> holder) {
  spares_.push_back(std::move(holder));
  if (!sweep_timer_) sweep_timer_.emplace(loop_, kSweepInterval, [this] { sweep(); });
}

void HolderPool::sweep() {
  std::erase_if(spares_, [](const auto& spare) { return !is_reusable(*spare); });
  sweep_timer_.reset();
  if (spares_.empty()) {
    malloc_trim(0);
  } else {
    sweep_timer_.emplace(loop_, kSweepInterval, [this] { sweep(); });
  }
}

}  // namespace troupe::keeper
