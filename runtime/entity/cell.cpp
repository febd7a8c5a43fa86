#include "runtime/entity/cell.hpp"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <stdexcept>

#include "runtime/entity/crash_witness.hpp"
#include "runtime/entity/kernel.hpp"

namespace troupe::entity {
namespace {

using Source = Delivery::Source;

// Covers the keys, addresses and type name that are stored with a message, timer or effect.
constexpr size_t kRecordOverheadBytes = 256;
constexpr size_t kMaxQuotedBytes = 64 << 10;
constexpr const char* kCrashed = "handling this message crashed the node";

size_t journal_bytes(const Outcome& outcome) {
  size_t bytes = 0;
  const auto count = [&](const Body& body) { bytes += kRecordOverheadBytes + (body ? body->ByteSizeLong() : 0); };
  for (const auto& [key, value] : outcome.writes) bytes += key.size() + (value ? value->size() : 0);
  for (const auto& send : outcome.intentions.sends) count(send.body);
  for (const auto& timer : outcome.intentions.timers) count(timer.body);
  for (const auto& effect : outcome.intentions.effects) count(effect.request);
  return bytes;
}

Outcome replying(Reply reply) {
  Outcome outcome;
  outcome.intentions.reply = std::move(reply);
  return outcome;
}

Outcome refusing(Refusal::Code code, std::string why) {
  return replying(std::unexpected(Refusal{code, std::move(why)}));
}

Duration backoff(const v1::EffectRecord& effect, uint64_t random) {
  const double doubled = std::ldexp(effect.first_backoff_us(), std::min<int>(effect.failures() - 1, 32));
  const double share = std::ldexp(random, -64);
  return Duration(std::llround(std::min<double>(doubled, effect.longest_backoff_us()) * (1 - effect.jitter() * share)));
}

}  // namespace

Cell::Cell(Kernel& kernel, const Kind& kind, Address address)
    : kernel_(kernel), kind_(kind), address_(std::move(address)) {}

void Cell::take(const Delivery& delivery) {
  dispatch(delivery);
  if (crashed_) kernel_.end_after_commit(CrashWitness::succumb);
  kernel_.finish_delivery(address_, record_.has_value());
}

void Cell::dispatch(const Delivery& delivery) {
  switch (delivery.source) {
    case Source::outside:
      return answer(delivery);
    case Source::message:
    case Source::effect_result:
      return handle(delivery);
    case Source::timer:
      return fire_timer(delivery);
    case Source::effect_error:
      return weigh_effect_error(delivery);
    case Source::effect_retry:
      return kernel_.repeat_effect(address_, delivery.number);
    case Source::retry_letter:
    case Source::drop_letter:
      return settle_letter(delivery);
  }
}

void Cell::answer(const Delivery& request) {
  if (request.caller && !request.caller->request_id.empty()) {
    if (const auto remembered = kernel_.ledger_.get(keys::reply(address_, request.caller->request_id))) {
      return kernel_.record(request, replying(unpack(parse_stored<v1::Packed>(*remembered))));
    }
  }
  handle(request);
}

void Cell::fire_timer(const Delivery& timer) {
  // It may have been replaced or cancelled while it waited in the mailbox.
  const auto stored = kernel_.ledger_.get(keys::timer(address_, timer.from.id()));
  if (stored && parse_stored<v1::TimerRecord>(*stored).number() == timer.number) handle(timer);
}

void Cell::weigh_effect_error(const Delivery& failure) {
  auto effect = parse_stored<v1::EffectRecord>(kernel_.ledger_.get(keys::effect(address_, failure.number)).value());
  effect.set_failures(effect.failures() + 1);
  effect.set_last_error(failure.error->message);
  effect.set_retry_at_us((kernel_.now() + backoff(effect, kernel_.random())).time_since_epoch().count());

  const bool too_late = effect.deadline_us() != 0 && effect.retry_at_us() > effect.deadline_us();
  if (!failure.error->permanent && effect.failures() < effect.attempts() && !too_late) {
    spdlog::warn("{}: {} failed and will be tried again: {}", address_.text(), effect.request().type(),
                 effect.last_error());
    kernel_.postpone_effect(effect);
    if (!kind_.handlers.contains(v1::EffectRetrying::descriptor())) return;
    v1::EffectRetrying retrying;
    retrying.set_error(effect.last_error());
    return handle({.from = failure.from, .to = address_, .body = make_body(std::move(retrying))});
  }

  v1::EffectFailed failed;
  failed.set_type(effect.request().type());
  failed.set_error(effect.last_error());
  handle({Source::effect_result, failure.number, failure.from, address_, make_body(std::move(failed))});
}

void Cell::settle_letter(const Delivery& verdict) {
  std::optional<DeadLetters::Parked> parked = kernel_.dead_letters_.take(verdict.number);
  if (!parked) return kernel_.record(verdict, refusing(Refusal::Code::not_found, "that dead letter is settled"));

  Outcome settled;
  settled.writes[keys::dead_letter(verdict.number)] = std::nullopt;
  if (verdict.source == Source::retry_letter) {
    kernel_.record({.to = address_}, std::move(settled));
  } else {
    v1::MessageDropped dropped;
    *dropped.mutable_letter() = parked->letter;
    const Delivery& message = parked->messages.front();
    if (message.body->ByteSizeLong() <= kMaxQuotedBytes) dropped.set_message(message.body->SerializeAsString());
    const Body notice = make_body(std::move(dropped));
    // Telling of a dropped notice could go on for ever.
    const bool is_notice = message.body->GetDescriptor() == notice->GetDescriptor();
    for (const Address& party : std::set{message.to, message.from}) {
      if (!is_notice && kernel_.handles(party, *notice)) settled.intentions.sends.push_back({party, notice});
    }
    kernel_.record(message, std::move(settled));
    parked->messages.pop_front();
  }
  for (const Delivery& message : parked->messages) handle(message);
  kernel_.record(verdict, {});
}

void Cell::handle(const Delivery& delivery) {
  if (kernel_.dead_letters_.blocks(delivery)) return kernel_.set_aside(delivery, std::nullopt);

  Outcome outcome;
  try {
    outcome = run_handler(delivery);
  } catch (const std::exception& error) {
    entity_.reset();
    spdlog::error("{} failed on {}: {}", address_.text(), delivery.body->GetTypeName(), error.what());
    // Nothing from outside has been acknowledged, so its sender is told and nothing is parked.
    if (delivery.source != Source::outside) return kernel_.set_aside(delivery, error.what());
    outcome = refusing(Refusal::Code::internal, fmt::format("{} failed: {}", address_.text(), error.what()));
  }
  kernel_.record(delivery, std::move(outcome));
}

Outcome Cell::run_handler(const Delivery& delivery) {
  if (kernel_.take_suspicion(delivery)) throw std::runtime_error(kCrashed);
  if (!entity_) load();

  const auto handler = kind_.handlers.find(delivery.body->GetDescriptor());
  if (!record_ && (handler == kind_.handlers.end() || !handler->second.creates)) {
    return refusing(Refusal::Code::not_found, fmt::format("there is no {} {}", address_.kind(), address_.id()));
  }
  if (handler == kind_.handlers.end()) throw std::logic_error("it has no handler for this message");

  const Instant now = kernel_.now();
  const bool may_wait = delivery.caller && now < delivery.caller->patient_until;
  Turn turn({address_, delivery.from, now, kernel_.wall_time(), kernel_.random(), may_wait}, kernel_.ledger_);
  crashed_ = !CrashWitness::survives(delivery, [&] { handler->second.call(*entity_, *delivery.body, turn); });
  if (crashed_) throw std::runtime_error(kCrashed);

  Outcome outcome{turn.take_changes(), turn.take_intentions()};
  outcome.intentions.erases ? erase(outcome) : save(outcome);
  outcome.changed = !outcome.writes.empty();
  outcome.bytes = journal_bytes(outcome);
  if (outcome.bytes > journal::kMaxBatchBytes) {
    throw std::length_error(
        fmt::format("its turn takes {} bytes, past the cap of {}", outcome.bytes, journal::kMaxBatchBytes));
  }
  return outcome;
}

void Cell::load() {
  record_.reset();
  auto entity = kind_.make();
  if (const auto stored = kernel_.ledger_.get(keys::entity(address_))) {
    record_ = parse_stored<v1::EntityRecord>(*stored);
    parse_stored(record_->state(), entity->state());
  }
  entity_ = std::move(entity);
}

void Cell::save(Outcome& outcome) {
  v1::EntityRecord record;
  entity_->state().SerializeToString(record.mutable_state());
  record.set_has_rows(!outcome.writes.empty() || (record_ && record_->has_rows()));
  if (record_ && record_->state() == record.state() && record_->has_rows() == record.has_rows()) return;
  outcome.writes[keys::entity(address_)] = record.SerializeAsString();
  record_ = std::move(record);
}

void Cell::erase(Outcome& outcome) {
  outcome.writes.clear();
  if (record_) outcome.writes[keys::entity(address_)] = std::nullopt;
  if (record_ && record_->has_rows()) {
    const auto rows = storage::Range::starting_with(keys::owned(keys::kRows, address_));
    for (storage::Entry& row : kernel_.ledger_.scan(rows, std::numeric_limits<size_t>::max())) {
      outcome.writes[std::move(row.key)] = std::nullopt;
    }
  }
  record_.reset();
  entity_.reset();
}

}  // namespace troupe::entity
