#include "cli/node/terms.hpp"

#include <spdlog/spdlog.h>

#include "actors/cluster/cluster.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using journal::Replica;
using std::chrono::steady_clock;

// One that cannot follow for this long may lack the very keys and addresses that it would need to.
constexpr auto kStallBeforeCheckpoint = 5s;
constexpr auto kCheckpointRetryInterval = 250ms;

}  // namespace

struct Terms::Term {
  uint64_t number = 0;
  std::unique_ptr<journal::Journal> journal;
  std::atomic<bool> halted = false;
  std::optional<entity::LiveKernel> live;
};

Terms::Terms(Parts parts)
    : parts_(std::move(parts)),
      following_("journal", [this] { return follow(); }),
      reigning_("leadership", [this] { return reign(); }) {
  std::filesystem::remove_all(parts_.scratch);
}

Terms::~Terms() { stop(""); }

void Terms::start() {
  following_.start();
  reigning_.start();
}

void Terms::step_aside(const std::string& successor) {
  const std::scoped_lock lock(mutex_);
  successor_ = successor;
  reigning_.poke();
}

void Terms::stop(const std::string& successor) {
  if (abstaining_.exchange(true)) return;
  reigning_.stop();
  end_term();
  following_.stop();
  const Replica::Status status = parts_.replica.status();
  if (status.shared && status.standing == Replica::Standing::leading) parts_.replica.hand_over(successor);
}

entity::Duration Terms::follow() {
  const entity::Duration rest = parts_.replica.advance(may_lead());
  const Replica::Status status = parts_.replica.status();
  announce(status);

  if (status.current) last_current_ = steady_clock::now();
  const bool stalled =
      status.standing == Replica::Standing::following && steady_clock::now() > last_current_ + kStallBeforeCheckpoint;
  if ((status.standing == Replica::Standing::behind || stalled) && steady_clock::now() >= next_catch_up_) {
    next_catch_up_ = steady_clock::now() + (stalled ? kStallBeforeCheckpoint / 2 : kCheckpointRetryInterval);
    catch_up(status);
  }
  return status.standing == Replica::Standing::behind ? kCheckpointRetryInterval : rest;
}

// One that is leaving leads only while nobody else could.
bool Terms::may_lead() const {
  const auto view = parts_.membership.view();
  const v1::Member* self = actors::find_member(view->members(), parts_.membership.name());
  if (abstaining_ || self == nullptr || !actors::votes(*self)) return false;
  const auto stays = [](const v1::Member& member) { return actors::votes(member) && !member.leaving(); };
  return !self->leaving() || std::ranges::none_of(view->members(), stays);
}

void Terms::announce(const Replica::Status& status) {
  const Replica::Status before = std::exchange(announced_, status);
  if (status.leader != before.leader) parts_.front.set_leader(status.leader);
  if (status.shared && status.leader != before.leader) {
    status.leader.empty() ? spdlog::warn("no coordinator leads")
                          : spdlog::info("{} leads, in epoch {}", status.leader, status.epoch);
  }
  if (status.current != before.current || status.standing != before.standing) parts_.standing_changed();
  if (status.standing == before.standing) return;

  if (status.standing == Replica::Standing::leading) ++epochs_won_;
  reigning_.poke();
  if (status.standing == Replica::Standing::outdated) spdlog::error("this coordinator stands by: {}", status.problem);
  if (status.standing == Replica::Standing::broken) parts_.failed(status.problem);
}

// Only from one that is ahead, so that this store never goes back on what it said that it has synced.
void Terms::catch_up(const Replica::Status& status) {
  const auto others = parts_.membership.others();
  for (const actors::Membership::Contact& other : *others) {
    const auto report = entity::reply_as<v1::CoordinatorReport>(other.control->call(v1::ReportStanding(), 1s));
    if (!report || !report->shared() || report->incarnation() != parts_.membership.view()->incarnation()) continue;
    if (status.shared && report->applied() <= status.applied) continue;
    if (status.standing != Replica::Standing::behind && !report->current()) continue;

    const std::filesystem::path copy = parts_.scratch / "store";
    std::filesystem::remove_all(parts_.scratch);
    std::filesystem::create_directories(parts_.scratch);
    const auto loaded = other.bulk->download(
        v1::GetCheckpoint(), [&](const storage::ByteSource& source) -> std::expected<void, std::string> {
          if (auto read = storage::read_backup(source, copy, parts_.scratch); !read)
            return std::unexpected(read.error());
          return {};
        });
    if (!loaded) {
      spdlog::warn("cannot load a checkpoint from {}: {}", other.name, loaded.error().message);
      continue;
    }
    if (auto replaced = parts_.store.replace_with(copy); !replaced) return parts_.failed(replaced.error());
    parts_.replica.reload();
    spdlog::info("caught up from a checkpoint of {}, at entry {}", other.name, parts_.replica.status().applied);
    last_current_ = steady_clock::now();
    following_.poke();
    return parts_.store_replaced();
  }
}

entity::Duration Terms::reign() {
  std::unique_lock lock(mutex_);
  const std::optional<std::string> successor = std::exchange(successor_, std::nullopt);
  lock.unlock();

  const bool leads = parts_.replica.status().standing == Replica::Standing::leading;
  if (term_ && (successor || !leads || term_->halted || term_->number != epochs_won_)) end_term();
  if (successor && leads) {
    parts_.replica.hand_over(*successor);
    following_.poke();
  } else if (!term_ && leads && last_term_ != epochs_won_) {
    begin_term();
  }
  return 1h;
}

void Terms::begin_term() {
  const auto term = std::make_shared<Term>(epochs_won_.load(), parts_.replica.journal());
  if (!term->journal) return;
  last_term_ = term->number;
  const auto halt = [this, &halted = term->halted](const std::string& error) {
    spdlog::warn("this coordinator's term ends: {}", error);
    halted = true;
    reigning_.poke();
    following_.poke();
  };
  term->live.emplace(entity::LiveKernel::Parts{
      *term->journal, parts_.actors, actors::coordinator_kinds(), parts_.effects,
      std::bind_front(&actors::Switchboard::transmit, &parts_.switchboard), halt, parts_.limits});
  try {
    term->live->start(std::exchange(parts_.suspect, ""));
  } catch (const std::exception& error) {
    return parts_.failed(error.what());
  }
  term_ = term;
  parts_.leadership.set_kernel({term, &term->live->kernel()});
  parts_.switchboard.begin_term();
  parts_.front.set_leader(parts_.membership.name());
  parts_.standing_changed();
}

void Terms::end_term() {
  if (!term_) return;
  parts_.leadership.set_kernel(nullptr);
  term_->live->stop();
  // Its effects may run for a while yet.
  undertakers_.run([term = std::move(term_)] {});
}

}  // namespace troupe::cli
