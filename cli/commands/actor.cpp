// actor and dead-letter: a look inside the cluster.

#include <fmt/core.h>

#include "cli/commands/answer.hpp"
#include "cli/view/report.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

constexpr uint32_t kActorPageSize = 1000;

Exit settle(const GlobalOptions& global, const std::string& id, v1::SettleDeadLetterRequest::Action action,
            const char* outcome) {
  v1::SettleDeadLetterRequest request;
  request.set_id(id);
  request.set_action(action);
  const auto settled = ask_cluster<v1::SettleDeadLetterResponse>(global, request);
  if (!settled) return report(settled.error());
  if (global.json) return print_result(json_line(json_object({{"id", id}, {"outcome", outcome}})));
  return print_result(fmt::format("Dead letter {} is {}.\n", printable(id), outcome));
}

}  // namespace

Exit list_actors(const GlobalOptions& global, const std::string& kind, const std::string& node) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());

  std::vector<v1::Actor> actors;
  v1::ListActorsRequest request;
  request.set_kind(kind);
  request.set_node(node);
  request.set_page_size(kActorPageSize);
  do {
    const auto page = client->call<v1::ListActorsResponse>(request);
    if (!page) return report(page.error());
    actors.insert(actors.end(), page->actors().begin(), page->actors().end());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());

  if (global.json) return print_result(json_line(json_object({{"actors", json_array(actors)}})));
  return print_result(render_actors(actors, Console().out_palette()));
}

Exit show_actor(const GlobalOptions& global, const std::string& address, const std::string& node) {
  v1::GetActorRequest request;
  request.set_address(address);
  request.set_node(node);
  const auto actor = ask_cluster<v1::Actor>(global, request);
  if (!actor) return report(actor.error());
  if (!global.json) return print_result(render_actor(*actor, Console().out_palette()));

  Json::Object object = json_of(*actor).as_object();
  object.set("state", formats::parse_json(actor->state_json()).value_or(Json()));
  object.set("timers", json_array(actor->timers()));
  object.set("effects", json_array(actor->effects()));
  return print_result(json_line(object));
}

Exit list_dead_letters(const GlobalOptions& global) {
  const auto list = ask_cluster<v1::ListDeadLettersResponse>(global, v1::ListDeadLettersRequest());
  if (!list) return report(list.error());
  if (global.json) return print_result(json_line(json_object({{"dead_letters", json_array(list->letters())}})));
  return print_result(render_dead_letters(*list, wall_time(), Console().out_palette()));
}

Exit retry_dead_letter(const GlobalOptions& global, const std::string& id) {
  return settle(global, id, v1::SettleDeadLetterRequest::RETRY, "retried");
}

Exit drop_dead_letter(const GlobalOptions& global, const std::string& id) {
  return settle(global, id, v1::SettleDeadLetterRequest::DROP, "dropped");
}

}  // namespace troupe::cli
