// How the outcome of a delivery becomes one journal record.
#include "runtime/entity/kernel.hpp"

namespace troupe::entity {
namespace {

int64_t stored_time(Instant instant) { return instant.time_since_epoch().count(); }

void store_policy(const EffectPolicy& policy, Instant now, v1::EffectRecord& effect) {
  const auto* repeatable = std::get_if<Repeatable>(&policy);
  effect.set_at_most_once(repeatable == nullptr);
  if (repeatable == nullptr) return;
  effect.set_attempts(repeatable->attempts);
  effect.set_first_backoff_us(repeatable->first_backoff.count());
  effect.set_longest_backoff_us(repeatable->longest_backoff.count());
  effect.set_jitter(repeatable->jitter);
  if (repeatable->deadline) effect.set_deadline_us(stored_time(now + *repeatable->deadline));
}

}  // namespace

void Kernel::record(const Delivery& delivery, Outcome outcome) {
  const Address& self = delivery.to;
  Intentions& intentions = outcome.intentions;
  Ledger::Record record{.writes = std::move(outcome.writes), .bytes = outcome.bytes};
  consume(delivery, record);

  const std::scoped_lock lock(mutex_);
  if (!running_) return;
  std::vector<Delivery> woken;
  if (outcome.changed) woken = alarms_.take(self, Delivery::Source::outside);

  record_timers(self, intentions, record);
  record_effects(self, intentions, record);
  for (Body& frame : intentions.frames) {
    record.releases.emplace_back([this, frame = std::move(frame)] { stage_.transmit(frame); });
  }
  if (delivery.caller) record_reply(delivery, intentions, record);

  std::vector<Delivery> messages;
  messages.reserve(intentions.sends.size());
  for (Intentions::Send& send : intentions.sends) {
    messages.push_back({Delivery::Source::message, ++last_number_, self, std::move(send.to), std::move(send.body)});
  }
  record.produced = messages;

  // The turn has its place in the journal before anything that follows from it can.
  append(std::move(record));
  for (size_t i = 0; i < messages.size(); ++i) {
    intentions.sends[i].paced ? paced_.push_back(std::move(messages[i])) : directory_.deliver(std::move(messages[i]));
  }
  for (Delivery& request : woken) directory_.deliver(std::move(request));
}

void Kernel::consume(const Delivery& delivery, Ledger::Record& record) {
  if (delivery.source == Delivery::Source::message) {
    record.consumed = delivery.number;
  } else if (delivery.source == Delivery::Source::timer) {
    record.writes[keys::timer(delivery.to, delivery.from.id())] = std::nullopt;
  } else if (delivery.source == Delivery::Source::effect_result) {
    record.writes[keys::effect(delivery.to, delivery.number)] = std::nullopt;
  }
}

void Kernel::record_timers(const Address& owner, const Intentions& intentions, Ledger::Record& record) {
  for (const Intentions::Timer& timer : intentions.timers) {
    std::optional<std::string>& stored = record.writes[keys::timer(owner, timer.name)];
    if (!timer.body) {
      stored.reset();
      alarms_.cancel(owner, Delivery::Source::timer, timer_sender(timer.name));
      continue;
    }
    const Instant due = now() + timer.delay;
    v1::TimerRecord entry;
    entry.set_number(++last_number_);
    entry.set_owner(owner.text());
    entry.set_name(timer.name);
    entry.set_due_us(stored_time(due));
    *entry.mutable_body() = pack(*timer.body);
    stored = entry.SerializeAsString();
    alarms_.set(due, {Delivery::Source::timer, entry.number(), timer_sender(timer.name), owner, timer.body});
  }

  if (!intentions.erases) return;
  for (const Delivery& timer : alarms_.take(owner, Delivery::Source::timer)) {
    record.writes[keys::timer(owner, timer.from.id())] = std::nullopt;
  }
}

void Kernel::record_effects(const Address& owner, const Intentions& intentions, Ledger::Record& record) {
  for (const Intentions::Effect& effect : intentions.effects) {
    v1::EffectRecord entry;
    entry.set_operation(++last_number_);
    entry.set_owner(owner.text());
    *entry.mutable_request() = pack(*effect.request);
    store_policy(effect.policy, now(), entry);
    record.writes[keys::effect(owner, entry.operation())] = entry.SerializeAsString();

    EffectCall call{owner, entry.operation(), effect.request, false, &committed()};
    // Its result needs `mutex_`, and so comes after this turn has its place.
    if (const auto* repeatable = std::get_if<Repeatable>(&effect.policy); repeatable != nullptr && repeatable->eager) {
      stage_.perform(std::move(call));
    } else {
      record.releases.emplace_back([this, call = std::move(call)] { stage_.perform(call); });
    }
  }
}

void Kernel::record_reply(const Delivery& request, Intentions& intentions, Ledger::Record& record) {
  const std::shared_ptr<Caller>& caller = request.caller;
  if (intentions.waits) {
    Delivery waiting = request;
    waiting.from = Address("client", std::to_string(++last_number_));
    return alarms_.set(caller->patient_until, std::move(waiting));
  }

  Reply reply = intentions.reply ? *std::move(intentions.reply) : make_body(v1::Done());
  // A request that changed nothing, such as a repeat, needs no memory.
  if (reply && !caller->request_id.empty() && record.bytes > 0) {
    const std::string key = keys::reply(request.to, caller->request_id);
    const WallTime expiry = wall_time() + limits_.request_window;
    record.writes[key] = pack(**reply).SerializeAsString();
    record.writes[keys::kExpiries + ordered(expiry.time_since_epoch().count()) + key] = "";
  }
  record.releases.emplace_back([caller, reply = std::move(reply)] { caller->answer(reply); });
}

void Kernel::end_after_commit(std::function<void()> end) {
  const std::scoped_lock lock(mutex_);
  append({.releases = {std::move(end)}});
  ending_ = true;
}

void Kernel::append(Ledger::Record record) {
  if (ending_) return;
  if (record.writes.empty() && record.produced.empty() && !record.consumed && record.releases.empty()) return;
  v1::KernelRecord position;
  position.set_last_number(last_number_);
  position.set_time_us(stored_time(now()));
  ledger_.append(std::move(record), position);
}

void Kernel::set_aside(Delivery delivery, std::optional<std::string> error) {
  const std::scoped_lock lock(mutex_);
  if (!running_) return;

  // A timer or an effect's result is stored as a message from here on, so that it is parked like one.
  Ledger::Record record;
  if (delivery.source != Delivery::Source::message) {
    consume(delivery, record);
    delivery.source = Delivery::Source::message;
    delivery.number = ++last_number_;
    record.produced.push_back(delivery);
    record.bytes = delivery.body->ByteSizeLong();
  }
  if (error) {
    v1::DeadLetterRecord letter;
    letter.set_number(delivery.number);
    letter.set_from(delivery.from.text());
    letter.set_to(delivery.to.text());
    letter.set_type(delivery.body->GetTypeName());
    letter.set_error(*std::move(error));
    letter.set_parked_unix_ms(wall_time().time_since_epoch().count());
    record.writes[keys::dead_letter(letter.number())] = letter.SerializeAsString();
    dead_letters_.add(std::move(letter));
    if (limits_.drops_dead_letters)
      directory_.deliver({Delivery::Source::drop_letter, delivery.number, {}, delivery.to});
  }
  dead_letters_.hold(std::move(delivery));
  append(std::move(record));
}

void Kernel::postpone_effect(const v1::EffectRecord& effect) {
  const Address owner(effect.owner());
  Ledger::Record record{.bytes = effect.ByteSizeLong()};
  record.writes[keys::effect(owner, effect.operation())] = effect.SerializeAsString();

  const std::scoped_lock lock(mutex_);
  if (!running_) return;
  append(std::move(record));
  recover_effect(effect);
}

void Kernel::repeat_effect(const Address& owner, uint64_t operation) {
  const auto effect = parse_stored<v1::EffectRecord>(ledger_.get(keys::effect(owner, operation)).value());
  stage_.perform({owner, operation, unpack(effect.request()), true, &committed()});
}

}  // namespace troupe::entity
