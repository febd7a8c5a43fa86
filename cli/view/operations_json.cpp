#include "cli/view/json.hpp"
#include "cli/view/words.hpp"

namespace troupe::cli {
namespace {

Json json_host(const v1::HostFacts& host) {
  return json_object({{"host_name", host.host_name()},
                      {"kernel", host.kernel()},
                      {"architecture", host.architecture()},
                      {"processors", json_number(host.processors())},
                      {"memory_bytes", json_number(host.memory_bytes())},
                      {"free_disk_bytes", json_number(host.free_disk_bytes())}});
}

}  // namespace

Json json_of(const v1::Token& token) {
  return json_object({{"id", token.id()},
                      {"role", word_of(token.role())},
                      {"expires_unix_ms", json_time(token.expires_unix_ms())},
                      {"claimed_by", token.claimed_by()},
                      {"revoked", token.revoked()}});
}

Json json_of(const v1::Peer& peer) {
  return json_object({{"name", peer.name()},
                      {"role", word_of(peer.role())},
                      {"leader", peer.leader()},
                      {"connected", peer.connected()},
                      {"drained", peer.drained()},
                      {"slots", json_number(peer.slots())},
                      {"running", json_number(peer.running())},
                      {"labels", json_texts(peer.labels())},
                      {"version", peer.version()},
                      {"protocol", json_number(peer.protocol())},
                      {"host", peer.has_host() ? json_host(peer.host()) : Json()},
                      {"certificate_expires_unix_ms", json_time(peer.certificate_expires_unix_ms())}});
}

Json json_of(const v1::ClusterStatus::Coordinator& coordinator) {
  return json_object({{"name", coordinator.name()},
                      {"address", coordinator.address()},
                      {"seat", coordinator.seat()},
                      {"reachable", coordinator.reachable()},
                      {"applied", json_number(coordinator.applied())},
                      {"synced", json_number(coordinator.synced())},
                      {"missing_blobs", json_number(coordinator.missing_blobs())},
                      {"supported_format", json_number(coordinator.supported_format())},
                      {"version", coordinator.version()},
                      {"problem", coordinator.problem()}});
}

Json json_of(const v1::ClusterStatus& status) {
  return json_object({{"id", status.id()},
                      {"incarnation", json_number(status.incarnation())},
                      {"answered_by", status.answered_by()},
                      {"quorum", status.quorum()},
                      {"leader", status.leader()},
                      {"epoch", json_number(status.epoch())},
                      {"journal", word_of(status.journal())},
                      {"format", json_number(status.format())},
                      {"protocol", json_number(status.protocol())},
                      {"paused", !status.paused().empty()},
                      {"paused_reason", status.paused()},
                      {"tolerated_failures", json_number(status.tolerated_failures())},
                      {"coordinators", json_array(status.coordinators())},
                      {"workers", json_number(status.workers())},
                      {"connected_workers", json_number(status.connected_workers())},
                      {"key_generation", json_number(status.key_generation())},
                      {"last_backup_unix_ms", json_time(status.last_backup_unix_ms())},
                      {"warnings", json_texts(status.warnings())}});
}

Json json_of(const v1::ConfigReload& reload) {
  return json_object({{"node", reload.node()},
                      {"outcome", word_of(reload.outcome())},
                      {"changed", json_texts(reload.changed())},
                      {"needs_restart", json_texts(reload.needs_restart())},
                      {"errors", json_texts(reload.errors())}});
}

Json json_of(const v1::NodeLogs& logs) {
  return json_object({{"node", logs.node()},
                      {"outcome", word_of(logs.outcome())},
                      {"error", logs.error()},
                      {"files", json_number(logs.files_size())}});
}

Json json_of(const v1::ListSecretsResponse::Secret& secret) {
  return json_object({{"name", secret.name()},
                      {"scope", secret.scope()},
                      {"updated_unix_ms", json_time(secret.updated_unix_ms())},
                      {"key", json_number(secret.key())}});
}

}  // namespace troupe::cli
