// The calls that show any entity, and those about dead letters.
#include <fmt/core.h>

#include <algorithm>

#include "actors/api/api.hpp"
#include "actors/wording.hpp"
#include "runtime/entity/inspection.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;

constexpr uint32_t kDefaultActorsPerPage = 100;
constexpr uint32_t kMaxActorsPerPage = 1000;

constexpr std::chrono::seconds kInspectionPatience{5};

std::string letter_id(const v1::DeadLetterRecord& letter, const std::string& node) {
  return node.empty() ? fmt::format("coordinator-{}", letter.number())
                      : fmt::format("worker-{}@{}", letter.number(), node);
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

int actors_per_page(const v1::ListActorsRequest& request) {
  return static_cast<int>(request.page_size() == 0 ? kDefaultActorsPerPage
                                                   : std::min(request.page_size(), kMaxActorsPerPage));
}

// One more than a page, so that the leader can tell whether another follows.
Reply list_in(const entity::Kernel& kernel, std::string_view role, const v1::ListActorsRequest& request) {
  if (!request.kind().empty() && kernel.kind(request.kind()) == nullptr) {
    return refusal(Refusal::Code::not_found, "there is no kind of actor named " + request.kind());
  }
  const std::string prefix = request.kind().empty() ? "" : request.kind() + '/';
  v1::ListActorsResponse page;
  for (const entity::Address& address :
       entity::list_entities(kernel.committed(), prefix, request.page_token(), actors_per_page(request) + 1)) {
    *page.add_actors() = outline(address, role, kernel);
  }
  return make_body(std::move(page));
}

Reply show_in(const entity::Kernel& kernel, std::string_view role, const v1::GetActorRequest& request) {
  const entity::Address address(request.address());
  const std::optional<entity::Portrait> portrait = entity::portray(kernel, address);
  if (!portrait) return refusal(Refusal::Code::not_found, "there is no actor " + address.text());
  v1::Actor actor = outline(address, role, kernel);
  add_details(*portrait, kernel.now(), actor);
  return make_body(std::move(actor));
}

Reply settle_in(entity::Kernel& kernel, const std::string& node, const v1::SettleDeadLetterRequest& request) {
  const auto verdict = request.action() == v1::SettleDeadLetterRequest::DROP ? entity::Kernel::Verdict::drop
                                                                             : entity::Kernel::Verdict::retry;
  for (const auto& parked : kernel.dead_letters()) {
    if (letter_id(parked.letter, node) != request.id()) continue;
    const Reply settled =
        await_reply([&](Respond respond) { kernel.settle(parked.letter.number(), verdict, std::move(respond)); });
    return settled ? make_body(v1::SettleDeadLetterResponse()) : settled;
  }
  return refusal(Refusal::Code::not_found, "there is no dead letter " + request.id());
}

// A node that cannot be asked is no reason to ask the leader again.
Reply ask_worker(const Api& api, const std::string& named, const entity::Message& request) {
  const std::string node = named.empty() ? api.membership.name() : named;
  Reply reply = await_reply(
      [&](Respond respond) { api.switchboard.call(node, request, kInspectionPatience, std::move(respond)); });
  if (reply || reply.error().code == Refusal::Code::not_found) return reply;
  return refusal(Refusal::Code::refused, fmt::format("cannot ask the node {}: {}", node, reply.error().message));
}

Reply paged(std::initializer_list<Reply> parts, const v1::ListActorsRequest& request) {
  v1::ListActorsResponse page;
  for (const Reply& part : parts)
    page.MergeFrom(reply_as<v1::ListActorsResponse>(part).value_or(v1::ListActorsResponse()));
  auto& actors = *page.mutable_actors();
  std::ranges::sort(actors, {}, &v1::Actor::address);
  if (const int size = actors_per_page(request); actors.size() > size) {
    actors.DeleteSubrange(size, actors.size() - size);
    page.set_next_page_token(actors.rbegin()->address());
  }
  return make_body(std::move(page));
}

Reply list_actors(const Api& api, const v1::ListActorsRequest& request) {
  const auto kernel = api.leadership.kernel();
  if (!kernel) return not_leading();
  const Reply own = list_in(*kernel, "coordinator", request);
  if (own && !request.kind().empty()) return paged({own}, request);
  Reply workers = ask_worker(api, request.node(), request);
  if (!workers && workers.error().code != Refusal::Code::not_found) return workers;
  if (!own && !workers) return refusal(Refusal::Code::invalid, own.error().message);
  return paged({own, workers}, request);
}

Reply get_actor(const Api& api, const v1::GetActorRequest& request) {
  const auto kernel = api.leadership.kernel();
  if (!kernel) return not_leading();
  if (kernel->kind(entity::Address(request.address()).kind()) == nullptr)
    return ask_worker(api, request.node(), request);
  return show_in(*kernel, "coordinator", request);
}

Reply settle_dead_letter(const Api& api, const v1::SettleDeadLetterRequest& request) {
  if (const size_t at = request.id().find('@'); at != std::string::npos) {
    return ask_worker(api, request.id().substr(at + 1), request);
  }
  const auto kernel = api.leadership.kernel();
  return kernel ? settle_in(*kernel, "", request) : not_leading();
}

}  // namespace

std::vector<v1::DeadLetter> dead_letters_of(const entity::Kernel& kernel, const std::string& node) {
  std::vector<v1::DeadLetter> letters;
  for (const auto& [record, messages] : kernel.dead_letters()) {
    v1::DeadLetter& letter = letters.emplace_back();
    letter.set_id(letter_id(record, node));
    letter.set_from(record.from());
    letter.set_to(record.to());
    letter.set_type(record.type());
    letter.set_error(reason_text(record.error()));
    letter.set_held_back(messages.empty() ? 0 : messages.size() - 1);
    letter.set_parked_unix_ms(record.parked_unix_ms());
  }
  return letters;
}

v1::ListDeadLettersResponse all_dead_letters(const Api& api) {
  v1::ListDeadLettersResponse list;
  if (const auto kernel = api.leadership.kernel()) {
    for (v1::DeadLetter& letter : dead_letters_of(*kernel, "")) *list.add_letters() = std::move(letter);
  }
  for (const auto& [node, heartbeat] : api.switchboard.heartbeats()) {
    list.mutable_letters()->MergeFrom(heartbeat->dead_letters());
  }
  return list;
}

void add_actor_calls(const Api& api) {
  api.at_leader<v1::ListActorsRequest>(list_actors);
  api.at_leader<v1::GetActorRequest>(get_actor);
  api.at_leader<v1::SettleDeadLetterRequest>(settle_dead_letter);
  api.at_leader<v1::ListDeadLettersRequest>(
      [](const Api& parts, const auto&) -> Reply { return make_body(all_dead_letters(parts)); });
}

void add_worker_actor_calls(Desk& desk, entity::Kernel& kernel, const std::string& node) {
  constexpr auto kWhom = Desk::For::coordinators;
  desk.add_blocking<v1::ListActorsRequest>(kWhom, Desk::At::here, [&kernel](const auto& request, const auto&) {
    return list_in(kernel, "worker", request);
  });
  desk.add_blocking<v1::GetActorRequest>(kWhom, Desk::At::here, [&kernel](const auto& request, const auto&) {
    return show_in(kernel, "worker", request);
  });
  desk.add_blocking<v1::SettleDeadLetterRequest>(
      kWhom, Desk::At::here,
      [&kernel, node](const auto& request, const auto&) { return settle_in(kernel, node, request); });
}

}  // namespace troupe::actors
