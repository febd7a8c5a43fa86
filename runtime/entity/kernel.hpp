#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "runtime/entity/alarms.hpp"
#include "runtime/entity/cell.hpp"
#include "runtime/entity/dead_letters.hpp"
#include "runtime/entity/directory.hpp"
#include "runtime/entity/ledger.hpp"

namespace troupe::entity {

// What a kernel runs on: threads and CAF in a node, one loop on virtual time in the simulator.
// None of these calls back into the kernel before it returns, except that `transmit` may call another kernel.
class Stage : public Clock {
 public:
  virtual std::unique_ptr<Shell> activate(std::shared_ptr<Cell> cell) = 0;
  // The outcome goes to Kernel::finish_effect.
  virtual void perform(EffectCall call) = 0;
  virtual void transmit(Body frame) = 0;
  // Kernel::advance is due earlier than it last said.
  virtual void wake() = 0;
};

struct KernelLimits {
  // Past either of these, requests are refused as `busy`.
  size_t deliveries = 100'000;
  size_t uncommitted_bytes = size_t{64} << 20;
  // How long a request id is remembered.
  std::chrono::milliseconds request_window = std::chrono::hours(24);
  // For a kernel that no operator can reach.
  bool drops_dead_letters = false;
};

// Makes entities durable: every turn is one journal record, messages flow at once, and only what leaves the kernel
// waits for the commit. It has no thread of its own. Safe to call from any thread, except where noted.
class Kernel {
 public:
  struct Request {
    Address to;
    Body body;
    // Asking again with the same id gets the first reply and has no other effect.
    std::string id;
    // How long its handler may `wait_for_change`.
    Duration patience{};
  };
  enum class Verdict { retry, drop };

  Kernel(journal::Journal& journal, Stage& stage, std::vector<Kind> kinds, uint64_t seed, KernelLimits limits = {});

  // Brings back the messages, timers and effects that the journal holds. Call it once, first. A delivery with the
  // fingerprint `suspect` is parked unhandled; see CrashWitness.
  void recover(std::string suspect = {});

  // `answer` is called once, on any thread, and must not block.
  void ask(Request request, std::function<void(Reply)> answer);
  // A message that needs no answer and that its sender repeats if it is lost.
  void post(Address to, Body body);
  void finish_effect(const EffectCall& call, EffectResult<Body> result);

  // Fires the timers and makes the commit that are due. Returns how long nothing more is due. One thread only.
  // After an error the kernel has halted.
  std::expected<Duration, std::string> advance();
  // Takes nothing more, commits all that was done, then halts. On the thread of `advance`.
  std::expected<void, std::string> stop();

  std::vector<DeadLetters::Parked> dead_letters() const { return dead_letters_.list(); }
  void settle(uint64_t letter, Verdict verdict, std::function<void(Reply)> answer);

  Instant now() const { return Instant(stage_.monotonic() + time_offset_); }
  bool active(const Address& address) const;
  const Kind* kind(std::string_view name) const;
  const storage::Reader& committed() const { return journal_.committed(); }

 private:
  friend class Cell;

  // For cells.
  void record(const Delivery& delivery, Outcome outcome);
  // Parks the delivery with this error or, without one, holds it behind the letter that blocks it.
  void set_aside(Delivery delivery, std::optional<std::string> error);
  void postpone_effect(const v1::EffectRecord& effect);
  void repeat_effect(const Address& owner, uint64_t operation);
  void finish_delivery(const Address& address, bool exists);
  // Records nothing more, since memory may be damaged.
  void end_after_commit(std::function<void()> end);
  bool take_suspicion(const Delivery& delivery);
  bool handles(const Address& address, const Message& message) const;
  WallTime wall_time() const { return stage_.wall(); }
  uint64_t random();

  // These need `mutex_`.
  static void consume(const Delivery& delivery, Ledger::Record& record);
  void record_timers(const Address& owner, const Intentions& intentions, Ledger::Record& record);
  void record_effects(const Address& owner, const Intentions& intentions, Ledger::Record& record);
  void record_reply(const Delivery& request, Intentions& intentions, Ledger::Record& record);
  void append(Ledger::Record record);
  void recover_effect(const v1::EffectRecord& effect);
  void mark_time();
  void admit_paced();
  std::optional<Instant> commit_due() const;
  Instant next_due() const;

  void forget_old_requests();
  void halt();

  journal::Journal& journal_;
  Stage& stage_;
  std::map<std::string, Kind, std::less<>> kinds_;
  const KernelLimits limits_;
  Duration time_offset_{};
  std::atomic<uint64_t> random_state_;
  Ledger ledger_;
  DeadLetters dead_letters_;
  std::atomic<bool> suspecting_ = false;

  // Known only to the thread of `advance`.
  Instant next_request_sweep_;
  std::string swept_requests_to_ = keys::kExpiries;

  mutable std::mutex mutex_;
  bool running_ = false;
  bool ending_ = false;
  uint64_t last_number_ = 0;
  Instant time_marked_;
  Directory directory_;
  Alarms alarms_;
  std::deque<Delivery> paced_;
  std::string suspect_;
  Instant announced_due_ = Instant::min();  // The least value while `advance` runs or is about to.
};

}  // namespace troupe::entity
