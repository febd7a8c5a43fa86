// The calls that show any entity, and those about dead letters.
#include <fmt/core.h>

#include <algorithm>

#include "actors/api/admin.hpp"
#include "runtime/entity/inspection.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;

constexpr uint32_t kDefaultActorsPerPage = 100;
constexpr uint32_t kMaxActorsPerPage = 1000;

std::string letter_id(std::string_view role, const v1::DeadLetterRecord& letter) {
  return fmt::format("{}-{}", role, letter.number());
}

void add_details(const entity::Portrait& portrait, entity::Instant now, v1::Actor& actor) {
  actor.set_state_json(portrait.state_json);
  for (const v1::TimerRecord& record : portrait.timers) {
    v1::Actor::Timer& timer = *actor.add_timers();
    timer.set_name(record.name());
    const entity::Duration left = entity::Duration(record.due_us()) - now.time_since_epoch();
    timer.set_due_in_ms(std::chrono::duration_cast<std::chrono::milliseconds>(left).count());
  }
  for (const v1::EffectRecord& record : portrait.effects) {
    v1::Actor::Effect& effect = *actor.add_effects();
    effect.set_operation(record.operation());
    effect.set_type(record.request().type());
    effect.set_failures(record.failures());
    effect.set_last_error(record.last_error());
  }
}

v1::Actor outline(const entity::Address& address, std::string_view role, const entity::Kernel& kernel) {
  v1::Actor actor;
  actor.set_address(address.text());
  actor.set_role(std::string(role));
  actor.set_active(kernel.active(address));
  return actor;
}

}  // namespace

void Admin::call(const v1::ListActorsRequest& request, const Answer<v1::ListActorsResponse>& answer) {
  const int size = request.page_size() == 0 ? kDefaultActorsPerPage : std::min(request.page_size(), kMaxActorsPerPage);
  const std::string prefix = request.kind().empty() ? "" : request.kind() + '/';
  bool known = prefix.empty();

  v1::ListActorsResponse page;
  auto& actors = *page.mutable_actors();
  for (const auto& [role, kernel] : roles()) {
    known = known || kernel.kind(request.kind()) != nullptr;
    for (const entity::Address& address : entity::list_entities(kernel, prefix, request.page_token(), size + 1)) {
      *actors.Add() = outline(address, role, kernel);
    }
  }
  if (!known)
    return answer(
        std::unexpected(Refusal{Refusal::Code::invalid, "there is no kind of actor named " + request.kind()}));

  std::ranges::sort(actors, {}, &v1::Actor::address);
  if (actors.size() > size) {
    actors.DeleteSubrange(size, actors.size() - size);
    page.set_next_page_token(actors.rbegin()->address());
  }
  answer(std::move(page));
}

void Admin::call(const v1::GetActorRequest& request, const Answer<v1::Actor>& answer) {
  const entity::Address address(request.address());
  for (const auto& [role, kernel] : roles()) {
    if (const std::optional<entity::Portrait> portrait = entity::portray(kernel, address)) {
      v1::Actor actor = outline(address, role, kernel);
      add_details(*portrait, kernel.now(), actor);
      return answer(std::move(actor));
    }
  }
  answer(std::unexpected(Refusal{Refusal::Code::not_found, "there is no actor " + address.text()}));
}

void Admin::call(const v1::ListDeadLettersRequest& /*request*/, const Answer<v1::ListDeadLettersResponse>& answer) {
  answer(dead_letters());
}

void Admin::call(const v1::SettleDeadLetterRequest& request, Answer<v1::SettleDeadLetterResponse> answer) {
  const auto verdict = request.action() == v1::SettleDeadLetterRequest::DROP ? entity::Kernel::Verdict::drop
                                                                             : entity::Kernel::Verdict::retry;
  for (const auto& [role, kernel] : roles()) {
    for (const auto& parked : kernel.dead_letters()) {
      if (letter_id(role, parked.letter) != request.id()) continue;
      return kernel.settle(parked.letter.number(), verdict, [answer = std::move(answer)](entity::Reply reply) {
        reply ? answer(v1::SettleDeadLetterResponse()) : answer(std::unexpected(std::move(reply.error())));
      });
    }
  }
  answer(std::unexpected(Refusal{Refusal::Code::not_found, "there is no dead letter " + request.id()}));
}

v1::ListDeadLettersResponse Admin::dead_letters() const {
  v1::ListDeadLettersResponse list;
  for (const auto& [role, kernel] : roles()) {
    for (const auto& [record, messages] : kernel.dead_letters()) {
      v1::DeadLetter& letter = *list.add_letters();
      letter.set_id(letter_id(role, record));
      letter.set_from(record.from());
      letter.set_to(record.to());
      letter.set_type(record.type());
      letter.set_error(record.error());
      letter.set_held_back(messages.empty() ? 0 : messages.size() - 1);
      letter.set_parked_unix_ms(record.parked_unix_ms());
    }
  }
  return list;
}

}  // namespace troupe::actors
