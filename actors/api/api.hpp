// The calls of the admin API and those of nodes, whatever carries them. Each becomes messages to entities.
#pragma once

#include <filesystem>

#include "actors/api/front.hpp"
#include "actors/api/log_reader.hpp"
#include "actors/blobs/blobs.hpp"
#include "actors/cluster/backups.hpp"
#include "actors/cluster/steward.hpp"
#include "proto/vault.pb.h"

namespace troupe::actors {

// The parts of a coordinator that calls are answered from.
struct Api {
  const storage::Reader& store;
  const Membership& membership;
  const Leadership& leadership;
  const journal::Replica& replica;
  Desk& desk;
  Front& front;
  Gate& gate;
  Switchboard& switchboard;
  const Steward& steward;
  Blobs& blobs;
  Backups& backups;
  const v1::NodeConfig::Etcd& etcd;
  // The log that the agent of an offer is writing on this node.
  std::function<std::filesystem::path(uint64_t offer)> spool_path;
  std::function<void(const std::string& successor)> step_aside;

  // Passes an admin's request to the entity that `route` names for it.
  template <class Request, class Route>
  void relay(Route route, entity::Duration patience = {}) const {
    desk.add<Request>(Desk::For::admins, Desk::At::leader,
                      [this, route, patience](const Request& request, const v1::Identity&, Respond respond) {
                        leadership.ask({route(request), make_body(request), "", patience}, std::move(respond));
                      });
  }

  // Answers an admin's request on the leader, on a thread of its own.
  template <class Request, class Serve>
  void at_leader(Serve serve, Desk::At place = Desk::At::leader) const {
    desk.add_blocking<Request>(Desk::For::admins, place, [this, serve](const Request& request, const v1::Identity&) {
      return serve(*this, request);
    });
  }

  // Blocks for an entity's reply.
  template <class Response, class Request>
  std::expected<Response, entity::Refusal> ask(entity::Address to, Request request, std::string id = "",
                                               entity::Duration patience = {}) const {
    return reply_as<Response>(
        leadership.await({std::move(to), make_body(std::move(request)), std::move(id), patience}));
  }

  // Blocks until `store` holds all that was acknowledged before now. False unless this coordinator leads.
  bool is_fresh() const;
  std::expected<v1::Keys, entity::Refusal> keys() const;
};

template <class M>
Reply replying_with(std::expected<M, entity::Refusal> answer) {
  if (!answer) return std::unexpected(std::move(answer.error()));
  return make_body(*std::move(answer));
}

// `api` must outlive its desk's use.
void add_run_calls(const Api& api);
void add_log_calls(const Api& api);
void add_actor_calls(const Api& api);
void add_joining_calls(const Api& api);
void add_peer_calls(const Api& api);
void add_cluster_calls(const Api& api);
void add_node_calls(const Api& api);
void add_secret_calls(const Api& api);

// A worker's part of the calls about actors.
void add_worker_actor_calls(Desk& desk, entity::Kernel& kernel, const std::string& node);
// Those of a worker if `node` is given, and else those of the cluster's entities.
std::vector<v1::DeadLetter> dead_letters_of(const entity::Kernel& kernel, const std::string& node);
// The leader's own and those that the nodes last reported.
v1::ListDeadLettersResponse all_dead_letters(const Api& api);

// As the leader knows them, or else marked as stale.
v1::ListPeersResponse list_peers(const Api& api);
entity::Address address_of(const v1::GetJobRequest& job);

struct OpenLog {
  LogReader reader;
  bool complete = false;
};
// Does not block. `request` must live until the answer.
void open_log(const Api& api, const v1::ReadLogRequest& request,
              const std::function<void(std::expected<OpenLog, entity::Refusal>)>& answer);

}  // namespace troupe::actors
