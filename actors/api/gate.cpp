#include "actors/api/gate.hpp"

#include <fmt/chrono.h>

#include "actors/cluster/cluster.hpp"

namespace troupe::actors {
namespace {

using entity::refusal;
using std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPenaltyPerFailure{500};
constexpr int kFailuresAtOnce = 20;
constexpr size_t kMaxSourcesRemembered = 10'000;

v1::Identity::Rank rank_of(security::Subject::Kind kind) {
  if (kind == security::Subject::Kind::admin) return v1::Identity::ADMIN;
  return kind == security::Subject::Kind::coordinator ? v1::Identity::COORDINATOR : v1::Identity::WORKER;
}

}  // namespace

std::expected<v1::Identity, Refusal> Gate::admit(const std::optional<security::CertificateFacts>& certificate,
                                                 std::string source) {
  v1::Identity caller;
  caller.set_source(std::move(source));
  if (!certificate) {
    if (!has_failed_too_often(caller.source())) return caller;
    return refusal(Refusal::Code::busy, "too many attempts from this address have failed; try again in a moment");
  }
  // A connection may outlast its certificate.
  if (certificate->expires <= std::chrono::system_clock::now()) {
    return refusal(Refusal::Code::denied, fmt::format("this certificate expired at {:%F %T} UTC",
                                                      fmt::gmtime(certificate->expires.time_since_epoch().count())));
  }
  caller.set_rank(rank_of(certificate->subject.kind));
  caller.set_name(certificate->subject.name);
  caller.set_key(certificate->fingerprint);
  if (auto vetted = vet(caller); !vetted) return std::unexpected(vetted.error());
  return caller;
}

std::expected<void, Refusal> Gate::vet(const v1::Identity& caller) const {
  const auto cluster = entity::stored_state<v1::ClusterState>(store_, cluster_address());
  if (!cluster) return refusal(Refusal::Code::unavailable, "this coordinator is still joining");
  if (caller.rank() != v1::Identity::ADMIN) return vet_node(caller);
  if (std::ranges::count(cluster->admin_keys(), caller.key()) > 0) return {};
  return refusal(Refusal::Code::denied, "this profile was revoked, or is not this cluster's");
}

std::expected<void, Refusal> Gate::vet_node(const v1::Identity& caller) const {
  const auto record = entity::stored_state<v1::CredentialState>(store_, credential_address(caller.name()));
  if (!record) return refusal(Refusal::Code::denied, fmt::format("there is no node {}", caller.name()));
  if (record->revoked()) return refusal(Refusal::Code::denied, fmt::format("the node {} was revoked", caller.name()));
  if ((record->role() == v1::ROLE_COORDINATOR) != (caller.rank() == v1::Identity::COORDINATOR)) {
    return refusal(Refusal::Code::denied, fmt::format("the node {} has another role", caller.name()));
  }
  if (caller.key() == record->live_key()) return {};
  if (caller.key() != record->next_key()) {
    return refusal(Refusal::Code::denied, fmt::format("this is not the live credential of the node {}", caller.name()));
  }
  v1::KeyUsed used;
  used.set_node(caller.name());
  used.set_key(caller.key());
  key_used_(used);
  return {};
}

void Gate::count_failure(const std::string& source) {
  const Instant now = steady_clock::now();
  const std::scoped_lock lock(mutex_);
  if (forgiven_at_.size() >= kMaxSourcesRemembered) forgiven_at_.erase(forgiven_at_.begin());
  Instant& forgiven = forgiven_at_[source];
  forgiven = std::max(forgiven, now) + kPenaltyPerFailure;
}

bool Gate::has_failed_too_often(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  const auto found = forgiven_at_.find(source);
  return found != forgiven_at_.end() && found->second > steady_clock::now() + kFailuresAtOnce * kPenaltyPerFailure;
}

}  // namespace troupe::actors
