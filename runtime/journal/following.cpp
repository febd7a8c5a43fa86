// What a Replica does while it does not lead.

#include <algorithm>
#include <utility>

#include "runtime/journal/chain.hpp"
#include "runtime/journal/replica_core.hpp"

namespace troupe::journal {
namespace {

constexpr Replica::Duration kPollInterval = std::chrono::milliseconds(50);
constexpr Replica::Duration kRetryInterval = std::chrono::milliseconds(10);

constexpr const char* kLogLacks = "the shared log holds less than this coordinator has seen";
constexpr const char* kDiverged = "the store and the shared log have different histories";

}  // namespace

Replica::Duration Replica::Core::follow(bool may_lead) {
  const Duration interval = std::min(kPollInterval, tick_interval());
  // Only a read that begins after the timeout shows that the head stood still: this process may be paused in it.
  const Duration asked = now();
  const bool answered = poll();
  if (standing_ != Standing::following) return interval;
  if (answered && catch_up()) return {};
  if (standing_ != Standing::following) return interval;

  if (!may_lead) {
    swap_.reset();
    return interval;
  }
  if (!swap_ && answered && takeover_due(asked)) {
    if (!rested_) return {};
    propose(claim());
  }
  if (swap_) {
    take_over();
    return swap_ ? std::min(kRetryInterval, interval) : interval;
  }
  return seen_.overdue > asked ? std::clamp(seen_.overdue - now(), Duration(), interval) : interval;
}

bool Replica::Core::poll() {
  const Duration asked = now();
  const auto head = log_.load()->read_head();
  if (standing_ == Standing::following) problem_ = head ? "" : "cannot read the shared log: " + head.error();
  if (!head) return false;
  sight(*head);

  // Whatever kept this replica from the log may have kept the leader from it too, so it gets two more ticks.
  if (asked - last_read_ > timeout() && !std::exchange(seen_.reprieved, true)) {
    seen_.overdue = std::max(seen_.overdue, now() + 2 * tick_interval());
  }
  last_read_ = now();

  if (standing_ == Standing::following && seen_.head.format() > parts_.supported_format) {
    become(Standing::outdated, "the journal has format " + std::to_string(seen_.head.format()) + "; upgrade Troupe");
  }
  return true;
}

void Replica::Core::sight(const std::string& bytes) {
  v1::JournalHead head;
  if (!head.ParseFromString(bytes)) {
    if (standing_ == Standing::following) problem_ = "the shared log's head is not a journal's";
    return;
  }
  if (head.tick() <= seen_.head.tick()) return;
  if (swap_ && swap_->next != bytes) swap_.reset();

  const Duration time = now();
  const bool changed = !seen_.bytes.empty() || standing_ == Standing::leading || head.leader() == parts_.name;
  const Duration jitter = timeout() * static_cast<int>(random_() % 401) / 1000;
  seen_ = {bytes, std::move(head), changed ? std::optional(time) : std::nullopt, time + timeout() + jitter};
}

// Applies the next few entries. Returns whether more can be read at once.
bool Replica::Core::catch_up() {
  const v1::JournalHead& head = seen_.head;
  if (seen_.bytes.empty() || head.last() < position_.number()) {
    if (problem_.empty()) problem_ = kLogLacks;
    return false;
  }
  v1::ReplicaPosition position = position_;
  storage::Writes writes;
  if (position.number() < head.last()) {
    const auto entries = log_.load()->read_entries(position.number() + 1, head.last());
    if (!entries) problem_ = "cannot read the shared log: " + entries.error();
    if (!entries || entries->empty()) return false;
    last_read_ = now();
    for (const SharedLog::Entry& entry : *entries) {
      if (follow_chain(position, entry, writes)) continue;
      become(Standing::behind, entry.number > position.number() + 1 ? "the entries it lacks are trimmed" : kDiverged);
      return false;
    }
  }

  const bool complete = position.number() == head.last();
  if (complete && position.hash() != head.hash()) {
    become(Standing::behind, kDiverged);
    return false;
  }
  if (position.number() > position_.number() && !record(std::move(writes), position, false)) return false;
  if (complete) caught_up_ = seen_.changed;
  return !complete;
}

bool Replica::Core::takeover_due(Duration asked) const {
  // The founder crashed, or lost the log, between the seal and the first head.
  if (seen_.bytes.empty()) return position_.founder() == parts_.name && position_.number() == 0;

  const v1::JournalHead& head = seen_.head;
  if (head.last() != position_.number()) return false;
  if (asked >= seen_.overdue) return true;
  const bool own = head.leader() == parts_.name;
  if (!head.has_successor()) return own;
  return head.successor().empty() ? !own : head.successor() == parts_.name;
}

void Replica::Core::take_over() {
  const uint64_t tick = seen_.head.tick();
  const auto won = send();
  if (!won) return;
  if (*won) return begin_term();
  if (seen_.head.tick() == tick) problem_ = kLogLacks;
}

}  // namespace troupe::journal
