// The kernel's intake and its pacing of commits. What a turn becomes is in recording.cpp, and the way back from
// the journal in recovery.cpp.
#include "runtime/entity/kernel.hpp"

#include <algorithm>

#include "runtime/entity/crash_witness.hpp"

namespace troupe::entity {
namespace {

using namespace std::chrono_literals;

// While turns keep coming, a commit that something waits for is put off this long, to carry more of them.
constexpr Duration kBusyCommitDelay = 2ms;
// A commit that nothing waits for.
constexpr Duration kLazyCommitDelay = 50ms;
constexpr Duration kLongestSleep = 1h;
// The most journal time that a crash takes back from a timer.
constexpr Duration kTimeMarkInterval = 10s;

// Paced messages wait while the kernel is further behind than this.
constexpr size_t kPacedDeliveries = 64;
constexpr size_t kPacedBytes = 2 * journal::kMaxBatchBytes;

constexpr size_t kRequestSweepPage = 1000;

const Kind kUnknownKind{"unknown", [] { return std::make_unique<Entity<v1::Done>>(); }, {}};

}  // namespace

Kernel::Kernel(journal::Journal& journal, Stage& stage, std::vector<Kind> kinds, uint64_t seed, KernelLimits limits)
    : journal_(journal),
      stage_(stage),
      limits_(limits),
      random_state_(seed),
      ledger_(journal),
      directory_([this](const Address& address) {
        const Kind* known = kind(address.kind());
        return stage_.activate(std::make_shared<Cell>(*this, known != nullptr ? *known : kUnknownKind, address));
      }) {
  for (Kind& declared : kinds) {
    std::string name = declared.name;
    kinds_.emplace(std::move(name), std::move(declared));
  }
}

void Kernel::ask(Request request, std::function<void(Reply)> answer) {
  const auto caller = std::make_shared<Caller>(std::move(answer));
  caller->request_id = std::move(request.id);
  if (request.to.text().contains('\0')) {
    return caller->answer(std::unexpected(Refusal{Refusal::Code::invalid, "an id cannot hold a zero byte"}));
  }
  {
    const std::scoped_lock lock(mutex_);
    if (!running_) return;
    if (directory_.in_flight() < limits_.deliveries && ledger_.backlog().bytes < limits_.uncommitted_bytes) {
      caller->patient_until = now() + request.patience;
      return directory_.deliver({.to = std::move(request.to), .body = std::move(request.body), .caller = caller});
    }
  }
  caller->answer(std::unexpected(Refusal{Refusal::Code::busy, "the node is too far behind to take more; try again"}));
}

void Kernel::post(Address to, Body body) {
  const std::scoped_lock lock(mutex_);
  if (running_ && directory_.in_flight() < limits_.deliveries) {
    directory_.deliver({.to = std::move(to), .body = std::move(body)});
  }
}

void Kernel::finish_effect(const EffectCall& call, EffectResult<Body> result) {
  Delivery delivery{Delivery::Source::effect_result, call.operation, effect_sender(call.operation), call.owner};
  if (result) {
    delivery.body = *std::move(result);
  } else {
    delivery.source = Delivery::Source::effect_error;
    delivery.error = std::make_shared<const EffectError>(std::move(result.error()));
  }
  const std::scoped_lock lock(mutex_);
  if (running_) directory_.deliver(std::move(delivery));
}

void Kernel::settle(uint64_t letter, Verdict verdict, std::function<void(Reply)> answer) {
  const auto caller = std::make_shared<Caller>(std::move(answer));
  const auto parked = dead_letters_.find(letter);
  if (!parked)
    return caller->answer(std::unexpected(Refusal{Refusal::Code::not_found, "there is no such dead letter"}));

  const auto source = verdict == Verdict::retry ? Delivery::Source::retry_letter : Delivery::Source::drop_letter;
  const std::scoped_lock lock(mutex_);
  if (running_) directory_.deliver({source, letter, {}, Address(parked->letter.to()), nullptr, caller});
}

void Kernel::finish_delivery(const Address& address, bool exists) {
  {
    const std::scoped_lock lock(mutex_);
    if (!running_) return;
    directory_.finish_delivery(address, exists, now());
    admit_paced();
    if (next_due() >= announced_due_) return;
    announced_due_ = Instant::min();
  }
  stage_.wake();
}

void Kernel::admit_paced() {
  if (paced_.empty() || directory_.in_flight() >= kPacedDeliveries || ledger_.backlog().bytes >= kPacedBytes) return;
  directory_.deliver(std::move(paced_.front()));
  paced_.pop_front();
}

std::optional<Instant> Kernel::commit_due() const {
  const Ledger::Backlog backlog = ledger_.backlog();
  if (!backlog.since) return std::nullopt;
  // Waiting until the mailboxes are empty lets a whole chain of turns share one commit.
  const bool awaited =
      backlog.awaited_since && (directory_.in_flight() == 0 || *backlog.awaited_since + kBusyCommitDelay <= now());
  const bool full = backlog.bytes >= journal::kMaxBatchBytes;
  return awaited || full ? *backlog.since : *backlog.since + kLazyCommitDelay;
}

Instant Kernel::next_due() const {
  return std::min(
      {commit_due().value_or(Instant::max()),
       alarms_.next_due() ? std::min(*alarms_.next_due(), time_marked_ + kTimeMarkInterval) : Instant::max(),
       directory_.next_eviction().value_or(Instant::max())});
}

std::expected<Duration, std::string> Kernel::advance() {
  std::unique_lock lock(mutex_);
  if (!running_) return kLongestSleep;
  announced_due_ = Instant::min();
  const Instant start = now();
  while (std::optional<Delivery> due = alarms_.take_due(start)) directory_.deliver(*std::move(due));
  directory_.evict_idle(start);
  if (alarms_.next_due() && time_marked_ + kTimeMarkInterval <= start) mark_time();

  const bool commits = commit_due().value_or(Instant::max()) <= start;
  if (commits) {
    lock.unlock();
    forget_old_requests();
    if (auto committed = ledger_.commit(); !committed) {
      halt();
      return std::unexpected(committed.error());
    }
    lock.lock();
    admit_paced();
  }

  // More turns are likely after a commit. A short sleep spares them a wake-up each.
  const Instant end = now();
  announced_due_ = std::clamp(next_due(), end, end + (commits ? kLazyCommitDelay : kLongestSleep));
  return announced_due_ - end;
}

// Every batch that writes anything stores the kernel's position, and so its time.
void Kernel::mark_time() {
  time_marked_ = now();
  append({.writes = {{keys::kKernel, ""}}});
}

void Kernel::forget_old_requests() {
  if (now() < next_request_sweep_) return;
  const std::string expired = keys::kExpiries + ordered(wall_time().time_since_epoch().count());
  const std::vector<storage::Entry> page =
      ledger_.scan({std::min(swept_requests_to_, expired), expired}, kRequestSweepPage);
  if (page.size() < kRequestSweepPage) next_request_sweep_ = now() + 1min;
  if (page.empty()) return;
  swept_requests_to_ = page.back().key;

  Ledger::Record record;
  for (const storage::Entry& expiry : page) {
    record.writes[expiry.key.substr(expired.size())] = std::nullopt;
    record.writes[expiry.key] = std::nullopt;
    record.bytes += 2 * expiry.key.size();
  }
  const std::scoped_lock lock(mutex_);
  append(std::move(record));
}

std::expected<void, std::string> Kernel::stop() {
  {
    const std::scoped_lock lock(mutex_);
    if (running_) mark_time();
    running_ = false;
  }
  std::expected<void, std::string> committed;
  while (committed && ledger_.backlog().since) committed = ledger_.commit();
  halt();
  return committed;
}

void Kernel::halt() {
  // Dropping a waiting request answers its client, which must not happen under the lock.
  Alarms dropped;
  {
    const std::scoped_lock lock(mutex_);
    running_ = false;
    directory_.clear();
    paced_.clear();
    std::swap(dropped, alarms_);
  }
  ledger_.discard();
}

bool Kernel::take_suspicion(const Delivery& delivery) {
  if (!suspecting_) return false;
  const std::scoped_lock lock(mutex_);
  return CrashWitness::fingerprint(delivery) == suspect_ && suspecting_.exchange(false);
}

bool Kernel::active(const Address& address) const {
  const std::scoped_lock lock(mutex_);
  return directory_.active(address);
}

const Kind* Kernel::kind(std::string_view name) const {
  const auto found = kinds_.find(name);
  return found == kinds_.end() ? nullptr : &found->second;
}

bool Kernel::handles(const Address& address, const Message& message) const {
  const Kind* known = kind(address.kind());
  return known != nullptr && known->handlers.contains(message.GetDescriptor());
}

// SplitMix64, which needs no lock: its state is one counter.
uint64_t Kernel::random() {
  uint64_t bits = random_state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace troupe::entity
