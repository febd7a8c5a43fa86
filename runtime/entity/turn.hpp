#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/entity/address.hpp"
#include "runtime/entity/body.hpp"
#include "runtime/entity/clock.hpp"
#include "runtime/entity/rows.hpp"

namespace troupe::entity {

// An effect that may run again: after it fails, under this policy, and after a crash.
struct Repeatable {
  uint32_t attempts = 1;
  Duration first_backoff = std::chrono::seconds(1);  // Doubles with each failure.
  Duration longest_backoff = std::chrono::minutes(1);
  double jitter = 0.2;  // The share of a backoff that may be taken off at random.
  std::optional<Duration> deadline;
  // It starts without waiting for the commit. Only for one that reads no rows, and whose traces are swept if a crash
  // takes its turn back.
  bool eager = false;
};

// An effect that never runs again. If a crash hides its outcome, it has failed.
struct AtMostOnce {};

using EffectPolicy = std::variant<Repeatable, AtMostOnce>;

// All that a handler asked for, apart from its changes to state and rows.
struct Intentions {
  struct Send {
    Address to;
    Body body;
    bool paced = false;
  };
  struct Timer {
    std::string name;
    Duration delay;
    Body body;  // Null cancels the timer.
  };
  struct Effect {
    Body request;
    EffectPolicy policy;
  };

  std::vector<Send> sends;
  std::vector<Timer> timers;
  std::vector<Effect> effects;
  std::vector<Body> frames;
  std::optional<Reply> reply;
  bool waits = false;
  bool erases = false;
};

// A handler's whole view of the world, for one message. What it asks for happens together with the consumption of
// that message, exactly once, or, if the handler throws, not at all.
class Turn : public Rows {
 public:
  struct Facts {
    const Address& self;
    const Address& sender;
    Instant now;
    WallTime wall_time;
    uint64_t random = 0;
    bool may_wait = false;
  };

  Turn(const Facts& facts, const storage::Reader& reader) : Rows(facts.self, reader), facts_(facts) {}

  const Address& self() const { return facts_.self; }
  const Address& sender() const { return facts_.sender; }
  Instant now() const { return facts_.now; }
  // For showing to people, and for expiries. It may step, so nothing that safety needs depends on it.
  int64_t unix_ms() const { return facts_.wall_time.time_since_epoch().count(); }
  // One number for each turn. Not for secrets.
  uint64_t random() const { return facts_.random; }

  // Another entity's state, as its last turn left it. For what is read often and changed seldom, such as settings.
  template <class State>
  std::optional<State> peek(const Address& other) const {
    return stored_state<State>(reader(), other);
  }

  // Messages from one entity to another arrive in order.
  template <class M>
  void send(Address to, M message) {
    intentions_.sends.push_back({std::move(to), make_body(std::move(message))});
  }

  // A message to self that waits until the kernel has caught up. Long work goes on through it, a page a turn.
  template <class M>
  void continue_with(M message) {
    intentions_.sends.push_back({self(), make_body(std::move(message)), true});
  }

  // Replaces the timer of that name. One that was replaced or cancelled never arrives.
  template <class M>
  void set_timer(std::string name, Duration delay, M message) {
    intentions_.timers.push_back({std::move(name), delay, make_body(std::move(message))});
  }
  void cancel_timer(std::string name) { intentions_.timers.push_back({std::move(name), {}, nullptr}); }

  // Runs once this turn is committed, unless it is eager. Its result comes back as a message, or else v1::EffectFailed
  // does.
  template <class M>
  void request(M effect, EffectPolicy policy) {
    intentions_.effects.push_back({make_body(std::move(effect)), policy});
  }

  // Leaves for another node once this turn is committed. It is not stored, and may be lost.
  template <class M>
  void transmit(M frame) {
    intentions_.frames.push_back(make_body(std::move(frame)));
  }

  // Answers the client that sent this message, once all that the turn saw is committed.
  template <class M>
  void reply(M answer) {
    intentions_.reply = make_body(std::move(answer));
  }
  void refuse(Refusal::Code code, std::string why) {
    intentions_.reply = std::unexpected(Refusal{code, std::move(why)});
  }

  // Has this request brought back when the entity next changes. False once its client has waited long enough.
  bool wait_for_change() { return intentions_.waits = facts_.may_wait; }

  // Removes the entity with its rows and timers.
  void erase() { intentions_.erases = true; }

  // The same for any number of rows. The entity passes each v1::EraseRows that it gets back to this.
  void erase_in_pages(const v1::EraseRows& progress = {}) {
    const std::optional<std::string> next = remove_page(progress.from());
    if (!next) return erase();
    v1::EraseRows rest;
    rest.set_from(*next);
    continue_with(std::move(rest));
  }

  Intentions take_intentions() { return std::move(intentions_); }

 private:
  Facts facts_;
  Intentions intentions_;
};

}  // namespace troupe::entity
