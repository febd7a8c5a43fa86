#include "runtime/keeper/program/holder/holder.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "runtime/keeper/program/holder/brood.hpp"
#include "runtime/keeper/program/holder/enclosure.hpp"
#include "runtime/keeper/program/holder/step_files.hpp"
#include "runtime/keeper/program/results.hpp"

namespace troupe::keeper {
namespace {

// Programs that use select() break above this.
constexpr rlim_t kOrdinaryOpenFiles = 1024;

// Sets what every process of a job inherits.
void restore_process_defaults() {
  // The C library refuses to touch its own two signals, which posix_spawn leaves ignored.
  const std::array<std::uint64_t, 4> default_action{};
  for (int signal = 1; signal < NSIG; ++signal) syscall(SYS_rt_sigaction, signal, &default_action, nullptr, NSIG / 8);

  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min(kOrdinaryOpenFiles, files.rlim_max);
  setrlimit(RLIMIT_NOFILE, &files);
}

// Blocks every signal, so that a job's `kill` does not end the holder, and makes SIGCHLD readable.
Descriptor watch_children() {
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return Descriptor(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC));
}

class Holder {
 public:
  explicit Holder(Channel keeper) : keeper_(std::move(keeper)) {}

  void run() {
    while (wait_for_news()) {
      report_progress();
      for (v1::HolderRequest request; keeper_.next(request); report_progress()) handle(request);
    }
    if (brood_) brood_->kill_all();
  }

 private:
  // False once the keeper is gone.
  bool wait_for_news() {
    std::vector<pollfd> polled{{keeper_.socket(), POLLIN}, {children_.get(), POLLIN}};
    if (brood_) brood_->add_descriptors(polled);
    poll(polled.data(), polled.size(), timeout_ms());
    if (polled[1].revents != 0) {
      signalfd_siginfo signal{};
      std::ignore = read(children_.get(), &signal, sizeof signal);
    }
    return polled[0].revents == 0 || keeper_.fill();
  }

  int timeout_ms() const {
    const auto deadline = brood_ ? brood_->next_deadline() : std::nullopt;
    if (!deadline) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - Brood::Clock::now());
    return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT32_MAX));
  }

  void handle(v1::HolderRequest& request) {
    if (request.has_prepare()) prepare(request.prepare());
    if (request.has_enter()) enter(*request.mutable_enter());
    if (request.has_start()) start(request.start());
    if (request.has_stop() && brood_) brood_->stop(request.stop());
    if (request.has_hash()) hash(request.id(), request.hash());
    if (request.has_kill_all()) kill_all();
    if (request.has_leave()) leave();
  }

  void prepare(const v1::KeeperSettings& settings) {
    settings_ = settings;
    if (settings.isolated()) {
      prctl(PR_SET_DUMPABLE, 0);
      enclosure_ = Enclosure::prepare(settings);
    }
    v1::HolderEvent event;
    event.set_refusal(settings.isolated() && !enclosure_ ? enclosure_.error() : "");
    send(event);
  }

  void enter(v1::HolderRequest::Enter& place) {
    Fallible<> entered;
    if (settings_.isolated()) {
      entered = enclosure_ ? enclosure_->enter(place.sandbox(), place.user_id()) : std::unexpected(enclosure_.error());
    }
    if (entered && enclosure_) entered = enclosure_->name_user();
    if (entered) entered = write_step_files(place.files_directory(), place.files());
    if (!entered) {
      entry_error_ = entered.error();
      return;
    }
    place.clear_files();
    brood_.emplace(settings_, std::move(place));
  }

  void start(const v1::ProcessStart& start) {
    Descriptor output = keeper_.take_descriptor();
    Descriptor input = start.input_path().empty() ? Descriptor() : keeper_.take_descriptor();
    Fallible<> started = brood_ ? Fallible<>() : entry_failure();
    if (started && enclosure_) started = enclosure_->name_user();
    if (started) started = brood_->start(start, std::move(output), std::move(input));
    if (started) return;
    v1::HolderEvent event;
    event.set_id(start.operation());
    *event.mutable_ended() = not_run(started.error());
    send(event);
  }

  void hash(std::uint64_t id, const v1::FilesHash& request) {
    const auto started = brood_ ? brood_->hash(id, request) : entry_failure();
    if (started) return;
    v1::HolderEvent event;
    event.set_id(id);
    *event.mutable_hashed() = error_reply(started.error());
    send(event);
  }

  void kill_all() {
    if (brood_) brood_->kill_all();
    v1::HolderEvent event;
    event.set_killed_all(true);
    send(event);
    brood_.reset();
  }

  void leave() {
    brood_.reset();
    if (!enclosure_) return;
    if (const auto left = enclosure_->leave(); !left) enclosure_ = std::unexpected(left.error());
  }

  Fallible<> entry_failure() const { return std::unexpected(entry_error_); }

  void report_progress() {
    if (!brood_) return;
    const bool was_busy = brood_->has_processes();
    std::vector<v1::HolderEvent> events = brood_->advance();
    if (events.empty() && was_busy && !brood_->has_processes()) events.emplace_back();
    for (v1::HolderEvent& event : events) send(event);
  }

  void send(v1::HolderEvent& event) {
    event.set_busy(brood_ && brood_->has_processes());
    keeper_.send(event);
  }

  Channel keeper_;
  const Descriptor children_ = watch_children();
  v1::KeeperSettings settings_;
  Fallible<Enclosure> enclosure_{std::unexpect};
  std::optional<Brood> brood_;  // Set while in a sandbox.
  std::string entry_error_;     // Otherwise, why not.
};

}  // namespace

int hold(Channel keeper) {
  restore_process_defaults();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Holder(std::move(keeper)).run();
  return 0;
}

}  // namespace troupe::keeper
