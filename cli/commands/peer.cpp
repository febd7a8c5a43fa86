// peer: the nodes of the cluster.

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "cli/commands/answer.hpp"
#include "cli/follow/vigil.hpp"
#include "cli/view/operations.hpp"
#include "cli/view/words.hpp"

namespace troupe::cli {
namespace {

constexpr std::chrono::milliseconds kDrainPollInterval{250};

std::string jobs_left(const v1::Peer& peer) {
  return fmt::format("{} takes no more jobs, and still runs {}.\n", printable(peer.name()), peer.running());
}

v1::DrainPeerRequest drain_request(const std::string& name, bool drained) {
  v1::DrainPeerRequest request;
  request.set_name(name);
  request.set_drained(drained);
  return request;
}

// Only a list that a leader confirmed can show that the peer is empty.
Result<v1::Peer> await_empty(Client& client, v1::Peer peer) {
  Console console;
  const Vigil vigil(client, console);
  if (peer.running() > 0) console.err(jobs_left(peer));
  console.flush();
  while (peer.running() > 0) {
    std::this_thread::sleep_for(kDrainPollInterval);
    const auto list = client.call<v1::ListPeersResponse>(v1::ListPeersRequest());
    if (!list) return std::unexpected(list.error());
    if (list->stale()) continue;
    const auto found = std::ranges::find(list->peers(), peer.name(), &v1::Peer::name);
    if (found == list->peers().end()) return fail(Exit::kFailed, peer.name() + " was removed before it was empty");
    if (!found->drained()) return fail(Exit::kFailed, peer.name() + " was resumed before it was empty");
    peer = *found;
  }
  return peer;
}

Exit remove_in_mode(const GlobalOptions& global, const std::string& name, v1::RemovePeerRequest::Mode mode) {
  v1::RemovePeerRequest request;
  request.set_request_id(new_request_id());
  request.set_name(name);
  request.set_mode(mode);
  const auto removal = ask_cluster<v1::RemovePeerResponse>(global, request);
  if (!removal) return report(removal.error());

  const std::string outcome = word_of(removal->outcome());
  return print_answer(global, json_object({{"outcome", outcome}, {"detail", removal->detail()}}),
                      fmt::format("{}: {}\n{}", printable(name), outcome, printable_lines(removal->detail(), "  ")),
                      removal->outcome() == v1::RemovePeerResponse::FORGOTTEN);
}

}  // namespace

Exit list_peers(const GlobalOptions& global) {
  const auto list = ask_cluster<v1::ListPeersResponse>(global, v1::ListPeersRequest());
  if (!list) return report(list.error());
  if (list->stale()) Console().err("No leader confirmed this list, so it may be out of date.\n");
  return print_answer(global, json_object({{"peers", json_array(list->peers())}, {"stale", list->stale()}}),
                      render_peers(*list, Console().out_palette()));
}

Exit drain_peer(const GlobalOptions& global, const std::string& name, bool wait) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  auto peer = client->call<v1::Peer>(drain_request(name, true));
  if (peer && wait) peer = await_empty(*client, *peer);
  if (!peer) return report(peer.error());
  return print_answer(global, json_of(*peer),
                      peer->running() > 0 ? jobs_left(*peer) : printable(peer->name()) + " is drained.\n");
}

Exit resume_peer(const GlobalOptions& global, const std::string& name) {
  const auto peer = ask_cluster<v1::Peer>(global, drain_request(name, false));
  if (!peer) return report(peer.error());
  return print_answer(global, json_of(*peer), printable(peer->name()) + " takes jobs again.\n");
}

Exit forget_peer(const GlobalOptions& global, const std::string& name) {
  return remove_in_mode(global, name, v1::RemovePeerRequest::FORGET);
}

Exit remove_peer(const GlobalOptions& global, const std::string& name) {
  return remove_in_mode(global, name, v1::RemovePeerRequest::RETIRE);
}

Exit revoke_peer(const GlobalOptions& global, const std::string& name) {
  return remove_in_mode(global, name, v1::RemovePeerRequest::REVOKE);
}

}  // namespace troupe::cli
