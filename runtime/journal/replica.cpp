#include "runtime/journal/replica.hpp"

#include <algorithm>

#include "runtime/journal/replica_core.hpp"

namespace troupe::journal {
namespace {

constexpr Replica::Duration kSyncInterval = std::chrono::seconds(1);

bool holds_nothing(const storage::Reader& store) { return store.scan({"", "\xff"}, 1).empty(); }

}  // namespace

class Replica::Core::TermJournal final : public Journal {
 public:
  TermJournal(Core& core, uint64_t term) : core_(core), term_(term) {}

  Outcome commit(const storage::Writes& batch) override { return core_.commit(term_, batch); }
  const storage::Reader& committed() const override { return core_.parts_.store; }

 private:
  Core& core_;
  const uint64_t term_;
};

Replica::Core::Core(Parts parts)
    : parts_(std::move(parts)), random_(parts_.seed), life_(static_cast<uint32_t>(random_() ^ now().count())) {
  load();
  show();
}

void Replica::Core::load() {
  become(Standing::following, "");
  position_.Clear();
  seen_ = {};
  caught_up_.reset();
  next_sync_ = {};

  // A store with data and no position has only ever had the local journal.
  const auto stored = parts_.store.get(kPositionKey);
  if (!stored && holds_nothing(parts_.store)) {
    become(Standing::behind, "the store is empty");
  } else if (stored && !position_.ParseFromString(*stored)) {
    become(Standing::broken, "the store's place in the journal is damaged; restore a backup, or join afresh");
  } else if (position_.format() > parts_.supported_format) {
    become(Standing::outdated, "the store has format " + std::to_string(position_.format()) + "; upgrade Troupe");
  }
}

void Replica::Core::reload() {
  const std::scoped_lock lock(mutex_);
  load();
  // Its source still writes locally, so leading on this copy would make two leaders.
  if (log_ != nullptr && !position_.shared() && standing_ == Standing::following) {
    become(Standing::behind, "the checkpoint was made before the journal was shared");
  }
  {
    const std::scoped_lock showing(shown_mutex_);
    shown_.status.synced = 0;
  }
  show();
}

Replica::Duration Replica::Core::advance(bool may_lead) {
  Duration wait = tick_interval();
  // A commit that holds the lock rewrites the head, as a tick would.
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) {
    wait = step(may_lead);
    rested_ = standing_ != Standing::leading;
    show();
  }
  return std::min(wait, sync_when_due());
}

Replica::Duration Replica::Core::step(bool may_lead) {
  if (!position_.shared() && standing_ == Standing::following) {
    if (!rested_) return {};
    lead_alone();
  }
  if (standing_ == Standing::leading) {
    if (position_.shared()) return tick();
    // Once there is a log, `share` may make a tick due at any time.
    return log_ == nullptr ? kSyncInterval : tick_interval();
  }
  return log_ == nullptr ? tick_interval() : follow(may_lead);
}

Replica::Core::Outcome Replica::Core::record(storage::Writes writes, const v1::ReplicaPosition& position, bool synced) {
  writes.insert_or_assign(kPositionKey, position.SerializeAsString());
  const Outcome written = synced ? parts_.store.apply(writes) : parts_.store.apply_unsynced(writes);
  if (!written) return become(Standing::broken, "cannot write the store: " + written.error());
  position_ = position;
  return {};
}

std::unexpected<std::string> Replica::Core::become(Standing standing, std::string problem) {
  standing_ = standing;
  problem_ = std::move(problem);
  swap_.reset();
  show();
  return std::unexpected(problem_);
}

Replica::Duration Replica::Core::sync_when_due() {
  const Status before = status();
  if (before.synced == before.applied || before.standing == Standing::behind || before.standing == Standing::broken) {
    return kSyncInterval;
  }
  if (const Duration time = now(); time < next_sync_) return next_sync_ - time;

  next_sync_ = now() + kSyncInterval;
  if (const Outcome synced = parts_.store.apply({}); !synced) {
    const std::scoped_lock lock(mutex_);
    become(Standing::broken, "cannot write the store: " + synced.error());
  } else {
    const std::scoped_lock showing(shown_mutex_);
    shown_.status.synced = before.applied;
  }
  return kSyncInterval;
}

void Replica::Core::show() {
  const std::scoped_lock showing(shown_mutex_);
  Status& status = shown_.status;
  status.standing = standing_;
  status.shared = position_.shared();
  // A head may name this replica from an epoch that it has given up.
  const bool led = !seen_.head.has_successor() && seen_.head.leader() != parts_.name;
  status.leader = led ? seen_.head.leader() : "";
  status.epoch = std::max(position_.epoch(), seen_.head.epoch());
  status.applied = position_.number();
  status.format = std::max(position_.format(), seen_.head.format());
  status.problem = problem_;
  shown_.term = term_;
  shown_.head_changed = seen_.changed;
  shown_.caught_up = caught_up_;
}

Replica::Status Replica::Core::status() const {
  const Duration horizon = now() - timeout();
  const std::scoped_lock showing(shown_mutex_);
  Status status = shown_.status;
  if (status.standing == Standing::leading) {
    status.leader = parts_.name;
    status.current = true;
    return status;
  }
  if (shown_.head_changed < horizon) status.leader.clear();
  status.current = status.standing == Standing::following && shown_.caught_up >= horizon;
  return status;
}

std::unique_ptr<Journal> Replica::Core::journal() {
  const std::scoped_lock showing(shown_mutex_);
  if (shown_.status.standing != Standing::leading) return nullptr;
  return std::make_unique<TermJournal>(*this, shown_.term);
}

std::expected<void, std::string> Replica::found(storage::Store& store, unsigned format) {
  v1::ReplicaPosition former;
  if (!former.ParseFromString(store.get(kPositionKey).value_or(""))) former.Clear();
  v1::ReplicaPosition position;
  position.set_epoch(former.epoch());
  // What a newer binary wrote does not become older by being restored.
  position.set_format(std::max(format, former.format()));
  return store.apply({{kPositionKey, position.SerializeAsString()}});
}

Replica::Replica(Parts parts) : core_(std::make_unique<Core>(std::move(parts))) {}
Replica::~Replica() = default;

void Replica::attach(SharedLog& log) { core_->attach(log); }
void Replica::set_takeover_timeout(Duration timeout) { core_->set_takeover_timeout(timeout); }
Replica::Duration Replica::advance(bool may_lead) { return core_->advance(may_lead); }
void Replica::reload() { core_->reload(); }
std::unique_ptr<Journal> Replica::journal() { return core_->journal(); }
std::expected<void, std::string> Replica::share() { return core_->share(); }
void Replica::hand_over(const std::string& successor) { core_->hand_over(successor); }
std::expected<void, std::string> Replica::raise_format(unsigned format) { return core_->raise_format(format); }
Replica::Status Replica::status() const { return core_->status(); }

}  // namespace troupe::journal
