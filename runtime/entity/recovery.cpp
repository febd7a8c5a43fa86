// How a kernel goes on from its journal. This is the only recovery code; entities have none.
#include <limits>

#include "runtime/entity/kernel.hpp"

namespace troupe::entity {
namespace {

std::vector<storage::Entry> all_under(const storage::Reader& store, const std::string& prefix) {
  return store.scan(storage::Range::starting_with(prefix), std::numeric_limits<size_t>::max());
}

}  // namespace

void Kernel::recover(std::string suspect) {
  const storage::Reader& store = committed();
  const auto position = parse_stored<v1::KernelRecord>(store.get(keys::kKernel).value_or(""));

  const std::scoped_lock lock(mutex_);
  last_number_ = position.last_number();
  time_offset_ = Duration(position.time_us()) - stage_.monotonic();
  time_marked_ = now();
  suspecting_ = !suspect.empty();
  suspect_ = std::move(suspect);
  running_ = true;

  for (const storage::Entry& entry : all_under(store, keys::kDeadLetters)) {
    dead_letters_.add(parse_stored<v1::DeadLetterRecord>(entry.value));
  }
  for (const storage::Entry& entry : all_under(store, keys::kMessages)) {
    const auto message = parse_stored<v1::MessageRecord>(entry.value);
    const uint64_t number = from_ordered(std::string_view(entry.key).substr(keys::kMessages.size()));
    directory_.deliver(
        {Delivery::Source::message, number, Address(message.from()), Address(message.to()), unpack(message.body())});
  }
  for (const storage::Entry& entry : all_under(store, keys::kTimers)) {
    const auto timer = parse_stored<v1::TimerRecord>(entry.value);
    alarms_.set(Instant(Duration(timer.due_us())), {Delivery::Source::timer, timer.number(), timer_sender(timer.name()),
                                                    Address(timer.owner()), unpack(timer.body())});
  }
  for (const storage::Entry& entry : all_under(store, keys::kEffects)) {
    recover_effect(parse_stored<v1::EffectRecord>(entry.value));
  }
}

void Kernel::recover_effect(const v1::EffectRecord& effect) {
  Delivery delivery{Delivery::Source::effect_retry, effect.operation(), effect_sender(effect.operation()),
                    Address(effect.owner())};
  if (effect.at_most_once()) {
    delivery.source = Delivery::Source::effect_error;
    delivery.error = std::make_shared<const EffectError>("the node restarted, so its outcome is unknown", true);
  }
  alarms_.set(Instant(Duration(effect.retry_at_us())), std::move(delivery));
}

}  // namespace troupe::entity
