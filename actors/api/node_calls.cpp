// The calls that any coordinator passes to nodes over their lines. They need no quorum.
#include <future>
#include <set>

#include "actors/api/api.hpp"
#include "actors/peer/roster.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;
using std::chrono::milliseconds;

constexpr milliseconds kNodePatience = std::chrono::seconds(10);
constexpr milliseconds kLongestNodePatience = std::chrono::minutes(5);
// What the logs of all nodes together may take in one answer.
constexpr size_t kMaxBundleBytes = size_t{48} << 20;

v1::NodeOutcome outcome_of(const Refusal& refusal) {
  if (refusal.code == Refusal::Code::unavailable) return v1::NODE_OUTCOME_UNREACHABLE;
  return refusal.code == Refusal::Code::busy ? v1::NODE_OUTCOME_TIMEOUT : v1::NODE_OUTCOME_ERROR;
}

// Asks all of the request's nodes at once.
template <class Answer, class Request>
std::map<std::string, std::expected<Answer, Refusal>> ask_nodes(const Api& api, const Request& request,
                                                                milliseconds patience) {
  const Roster known = read_roster(api.store);
  std::set<std::string> nodes(request.nodes().begin(), request.nodes().end());
  if (nodes.empty()) {
    for (const auto& [name, state] : known) nodes.insert(name);
  }

  std::map<std::string, std::future<Reply>> pending;
  for (const std::string& node : nodes) {
    const auto promise = std::make_shared<std::promise<Reply>>();
    pending[node] = promise->get_future();
    const Respond respond = [promise](Reply reply) { promise->set_value(std::move(reply)); };
    known.contains(node) ? api.switchboard.call(node, Request(), patience, respond)
                         : respond(refusal(Refusal::Code::not_found, "there is no such node"));
  }
  std::map<std::string, std::expected<Answer, Refusal>> answers;
  for (auto& [node, reply] : pending) answers.emplace(node, reply_as<Answer>(reply.get()));
  return answers;
}

Reply reload_config(const Api& api, const v1::ReloadConfigRequest& request) {
  v1::ReloadConfigResponse response;
  for (const auto& [node, answer] : ask_nodes<v1::ConfigReload>(api, request, kNodePatience)) {
    v1::ConfigReload& reload = *response.add_nodes() = answer.value_or(v1::ConfigReload());
    reload.set_node(node);
    if (answer) continue;
    reload.set_outcome(outcome_of(answer.error()));
    reload.add_errors(answer.error().message);
  }
  return make_body(std::move(response));
}

Reply collect_logs(const Api& api, const v1::CollectLogsRequest& request) {
  const milliseconds patience = request.timeout_ms() == 0 ? kNodePatience : milliseconds(request.timeout_ms());
  v1::CollectLogsResponse response;
  size_t bytes = 0;
  for (auto& [node, answer] : ask_nodes<v1::NodeLogs>(api, request, std::min(patience, kLongestNodePatience))) {
    bytes += answer ? answer->ByteSizeLong() : 0;
    if (answer && bytes > kMaxBundleBytes) {
      answer = refusal(Refusal::Code::refused, "the bundle is past 48 MiB; ask for this node by name");
    }
    v1::NodeLogs& logs = *response.add_nodes() = answer.value_or(v1::NodeLogs());
    logs.set_node(node);
    logs.set_outcome(answer ? v1::NODE_OUTCOME_OK : outcome_of(answer.error()));
    if (!answer) logs.set_error(answer.error().message);
  }
  return make_body(std::move(response));
}

}  // namespace

void add_node_calls(const Api& api) {
  api.at_leader<v1::ReloadConfigRequest>(reload_config, Desk::At::here);
  api.at_leader<v1::CollectLogsRequest>(collect_logs, Desk::At::here);
}

}  // namespace troupe::actors
