// What a Replica does while it leads.

#include <algorithm>

#include "runtime/journal/chain.hpp"
#include "runtime/journal/replica_core.hpp"

namespace troupe::journal {
namespace {

using std::chrono::milliseconds;

constexpr const char* kNotLeading = "this coordinator does not lead";

// Bounds a commit even if the clock stands still. In real time these take over a minute.
constexpr int kMaxAttempts = 24;

// etcd silently drops a proposal whose leader died, so a short wait finds the next leader soonest. It grows, so that a
// slow disk or link still gets its answer.
milliseconds patience(size_t bytes, int attempts) {
  constexpr size_t kBytesPerMillisecond = 10'000;
  milliseconds wait(100 + bytes / kBytesPerMillisecond);
  for (int i = 0; i < std::min(attempts, kMaxAttempts); ++i) wait += wait / 4;
  return wait;
}

}  // namespace

void Replica::Core::begin_term() {
  ++term_;
  rested_ = false;
  become(Standing::leading, "");
}

void Replica::Core::lead_alone() {
  v1::ReplicaPosition position = position_;
  position.set_epoch(position.epoch() + 1);
  // The epoch's first commit syncs this.
  if (record({}, position, false)) begin_term();
}

Replica::Duration Replica::Core::tick() {
  if (!swap_) {
    const Duration wait = seen_.changed.value_or(Duration()) + tick_interval() - now();
    if (wait > Duration()) return wait;
    propose(seen_.head);
  }
  if (renew()) return tick_interval();
  if (swap_ && now() - swap_->since >= give_up_after()) become(Standing::following, problem_);
  return std::min<Duration>(milliseconds(10), tick_interval());
}

Replica::Core::Outcome Replica::Core::commit(uint64_t term, const storage::Writes& batch) {
  const std::scoped_lock lock(mutex_);
  if (standing_ != Standing::leading || term != term_) return std::unexpected(kNotLeading);
  if (!position_.shared()) {
    if (batch.empty()) return {};
    const Outcome written = parts_.store.apply(batch);
    return written ? written : become(Standing::broken, "cannot write the store: " + written.error());
  }
  // A tick that is under way began before this call, and so proves nothing to it.
  if (Outcome earlier = settle(give_up_after()); !earlier) return earlier;
  if (!batch.empty()) return append(batch, position_.format());
  propose(seen_.head);
  return settle(give_up_after());
}

Replica::Core::Outcome Replica::Core::append(const storage::Writes& batch, unsigned format) {
  v1::ReplicaPosition position = position_;
  position.set_epoch(seen_.head.epoch());
  position.set_format(format);
  SharedLog::Entry entry = extend_chain(position, batch);
  if (entry.bytes.size() > kMaxEntryBytes) {
    return become(Standing::following, "a batch of " + std::to_string(entry.bytes.size()) + " bytes is past the cap");
  }

  v1::JournalHead next = seen_.head;
  next.set_last(position.number());
  next.set_hash(position.hash());
  next.set_format(format);
  propose(std::move(next), std::move(entry));
  if (Outcome settled = settle(give_up_after()); !settled) return settled;

  // The log has it on a majority's disks, and keeps it until a majority of stores do.
  Outcome recorded = record(batch, position, false);
  show();
  return recorded;
}

Replica::Core::Outcome Replica::Core::raise_format(unsigned format) {
  const std::scoped_lock lock(mutex_);
  if (standing_ != Standing::leading) return std::unexpected(kNotLeading);
  if (format <= position_.format()) return {};
  if (format > parts_.supported_format) {
    return std::unexpected("this binary does not support format " + std::to_string(format) + "; upgrade it first");
  }
  if (position_.shared()) {
    const Outcome earlier = settle(give_up_after());
    return earlier ? append({}, format) : earlier;
  }
  v1::ReplicaPosition position = position_;
  position.set_format(format);
  Outcome recorded = record({}, position, true);
  show();
  return recorded;
}

Replica::Core::Outcome Replica::Core::share() {
  const std::scoped_lock lock(mutex_);
  if (position_.shared() && !seen_.bytes.empty()) return {};
  if (standing_ != Standing::leading) return std::unexpected(kNotLeading);
  if (Outcome sealed = seal(); !sealed) return sealed;
  propose(claim());
  return settle(give_up_after());
}

Replica::Core::Outcome Replica::Core::seal() {
  SharedLog* log = log_;
  if (log == nullptr) return std::unexpected("there is no shared log to move the journal to");
  // There is no way back from the seal, so a log that cannot serve is refused before it.
  const auto head = log->read_head();
  if (!head) return std::unexpected(head.error());
  if (!head->empty()) return std::unexpected("the shared log holds another journal; use an empty one");

  v1::ReplicaPosition position = position_;
  position.set_shared(true);
  position.set_founder(parts_.name);
  position.set_hash(chain_hash(parts_.name, std::to_string(random_() ^ now().count())));
  Outcome recorded = record({}, position, true);
  show();
  return recorded;
}

void Replica::Core::hand_over(const std::string& successor) {
  const std::scoped_lock lock(mutex_);
  if (standing_ != Standing::leading) return;
  // Past the timeout, the others take over unasked.
  if (position_.shared()) {
    if (!settle(timeout())) return;
    v1::JournalHead next = seen_.head;
    next.set_successor(successor);
    propose(std::move(next));
    if (!settle(timeout())) return;
  }
  become(Standing::following, "");
}

v1::JournalHead Replica::Core::claim() const {
  v1::JournalHead head;
  const uint64_t epoch = std::max(seen_.head.epoch(), position_.epoch());
  head.set_epoch(standing_ == Standing::leading ? epoch : epoch + 1);
  head.set_leader(parts_.name);
  head.set_life(life_);
  head.set_last(position_.number());
  head.set_hash(position_.hash());
  head.set_format(position_.format());
  return head;
}

void Replica::Core::propose(v1::JournalHead next, std::optional<SharedLog::Entry> entry) {
  next.set_tick(seen_.head.tick() + 1);
  swap_ = Swap{seen_.bytes, next.SerializeAsString(), std::move(entry), now()};
}

// Sends the open transaction once. Returns whether the head is the one that it proposed, or else why that is unknown.
std::expected<bool, std::string> Replica::Core::send() {
  const SharedLog::Entry* entry = swap_->entry ? &*swap_->entry : nullptr;
  const milliseconds wait = std::min(patience(entry == nullptr ? 0 : entry->bytes.size(), swap_->attempts++),
                                     std::chrono::ceil<milliseconds>(give_up_after()));
  const auto head = log_.load()->swap_head(swap_->expected, swap_->next, entry, wait);
  if (!head) {
    problem_ = "cannot commit: " + head.error();
    show();
    return std::unexpected(problem_);
  }
  const bool taken = *head == swap_->next;
  swap_.reset();
  problem_.clear();
  sight(*head);
  return taken;
}

Replica::Core::Outcome Replica::Core::renew() {
  const auto taken = send();
  if (!taken) return std::unexpected(taken.error());
  if (!*taken) return become(Standing::following, "another coordinator has taken over");
  show();
  return {};
}

// Learns the outcome of the open transaction, if there is one. Any failure ends the epoch.
Replica::Core::Outcome Replica::Core::settle(Duration limit) {
  for (int attempt = 1; swap_; ++attempt) {
    if (Outcome renewed = renew(); !swap_) return renewed;
    if (attempt == kMaxAttempts || now() - swap_->since >= limit) return become(Standing::following, problem_);
  }
  return {};
}

}  // namespace troupe::journal
