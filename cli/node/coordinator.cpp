#include "cli/node/coordinator.hpp"

#include <fmt/format.h>

#include <random>

#include "actors/blobs/blob_index.hpp"
#include "actors/cluster/cluster.hpp"
#include "actors/cluster/founding.hpp"
#include "actors/node/enrolment.hpp"
#include "actors/run/plan.hpp"
#include "actors/vault/keyring.hpp"
#include "actors/wording.hpp"
#include "proto/job.pb.h"
#include "runtime/security/keys.hpp"
#include "storage/data_directory.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;
using actors::Desk;
using entity::make_body;

constexpr std::chrono::days kAdminLifetime{20 * 365};

std::string etcd_prefix(const v1::ClusterView& view) {
  return fmt::format("troupe/{}/{}/", view.id(), view.incarnation());
}

journal::Replica::Duration monotonic_now() {
  return std::chrono::duration_cast<journal::Replica::Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

bool touches(const storage::Writes& writes, const entity::Address& entities) {
  const std::string prefix = entity::keys::entity(entities);
  const auto first = writes.lower_bound(prefix);
  return first != writes.end() && first->first.starts_with(prefix);
}

}  // namespace

Coordinator::Coordinator(Parts parts)
    : parts_(std::move(parts)),
      name_(parts_.membership.name()),
      store_(*parts_.store, std::bind_front(&Coordinator::notice, this)),
      etcd_(etcd_prefix(*parts_.membership.view())),
      replica_({name_, store_, monotonic_now, std::random_device()(), storage::kFormatVersion}),
      front_(desk_, leadership_, parts_.membership),
      gate_(store_, [this](const v1::KeyUsed& used) { front_.call(make_body(used), [](const entity::Reply&) {}); }),
      switchboard_({store_, leadership_, parts_.membership, gate_, [this] { steward_.poke(); }}),
      terms_(terms_parts()),
      steward_({name_, store_, leadership_, switchboard_, replica_, etcd_, actors::EtcdTender::is_external(parts_.etcd),
                std::bind_front(&Terms::step_aside, &terms_)}),
      backups_({parts_.directory / "outgoing", *parts_.store, replica_, parts_.membership, front_, parts_.blobs}),
      sweeper_({parts_.blobs, parts_.membership, &store_,
                [this] { return replica_.status().current && !backups_.in_progress(); }}),
      api_{store_,
           parts_.membership,
           leadership_,
           replica_,
           desk_,
           front_,
           gate_,
           switchboard_,
           steward_,
           parts_.blobs,
           backups_,
           parts_.etcd,
           parts_.spool_path,
           std::bind_front(&Terms::step_aside, &terms_)},
      upkeep_("upkeep", [this] { return keep_up(); }) {
  replica_.attach(etcd_);
  add_calls();
  parts_.membership.on_change([this] {
    upkeep_.poke();
    switchboard_.review();
  });
}

Coordinator::~Coordinator() {
  stop_intake();
  hand_over();
  close();
}

Terms::Parts Coordinator::terms_parts() {
  entity::Effects effects;
  actors::Blobs& blobs = parts_.blobs;
  actors::add_run_effects(effects, std::bind_front(&actors::Blobs::fetch, &blobs));
  actors::add_vault_effects(effects, parts_.membership.identity().envelope_key());
  effects.add<v1::SalvageLog>([&blobs](const auto& request, const auto&) -> entity::EffectResult<v1::LogLocation> {
    const auto name = blobs.salvage(request.blob());
    if (!name) return std::unexpected(entity::EffectError{name.error().message});
    v1::LogLocation location;
    if (!name->empty()) location.set_blob(*name);
    return location;
  });
  const auto standing_changed = [this] {
    upkeep_.poke();
    steward_.poke();
  };
  const auto store_replaced = [this] {
    upkeep_.poke();
    sweeper_.check_all();
  };
  return {parts_.directory / "incoming",
          *parts_.store,
          replica_,
          parts_.membership,
          parts_.actors,
          std::move(effects),
          parts_.limits,
          parts_.suspect,
          leadership_,
          front_,
          switchboard_,
          standing_changed,
          store_replaced,
          parts_.failed};
}

void Coordinator::add_calls() {
  for (const auto add :
       {actors::add_run_calls, actors::add_log_calls, actors::add_actor_calls, actors::add_joining_calls,
        actors::add_peer_calls, actors::add_cluster_calls, actors::add_node_calls, actors::add_secret_calls}) {
    add(api_);
  }
  parts_.blobs.add_services(desk_);
  desk_.add<v1::ReportStanding>(
      Desk::For::coordinators, Desk::At::here,
      [this](const auto&, const auto&, const entity::Respond& respond) { respond(make_body(report())); });
}

void Coordinator::start() {
  if (!parts_.endpoint) {
    server_.emplace(api_);
    return terms_.start();
  }
  const Endpoint& endpoint = *parts_.endpoint;
  actors::note_expiry(parts_.membership.certificate());
  const std::string authorities = refresh_credential();
  server_.emplace(api_, fmt::format("{}:{}", endpoint.host, endpoint.port), authorities,
                  parts_.membership.credential());
  presented_ = authorities + parts_.membership.credential().certificate;
  report_.mutable_addresses()->set_api(fmt::format("{}:{}", endpoint.advertised_host, server_->port()));
  tender_.emplace(actors::EtcdTender::Parts{parts_.directory, parts_.etcd, endpoint.host, endpoint.advertised_host,
                                            server_->port(), parts_.membership, etcd_});
  terms_.start();
  upkeep_.start();
  steward_.start();
  sweeper_.start();
  backups_.start();
}

void Coordinator::stop_intake() { front_.close(); }

void Coordinator::hand_over() {
  steward_.stop();
  terms_.stop(actors::choose_successor(steward_.situation()));
}

void Coordinator::close() {
  backups_.stop();
  sweeper_.stop();
  upkeep_.stop();
  switchboard_.close();
  server_.reset();
  desk_.drain();
  if (tender_) tender_->stop();
}

void Coordinator::notice(const storage::Writes& writes) {
  if (touches(writes, actors::cluster_address()) || touches(writes, actors::vault_address())) {
    upkeep_.poke();
    steward_.poke();
  }
  if (touches(writes, actors::credential_address(""))) switchboard_.review();
  if (!parts_.endpoint) return;
  for (std::string& name : actors::blobs_held_by(writes)) sweeper_.notice(std::move(name));
}

// A coordinator certifies its own key, so that it needs no quorum to.
std::string Coordinator::refresh_credential() {
  actors::Membership& self = parts_.membership;
  if (const auto view = actors::view_in(store_)) self.accept(*view);
  if (v1::Keyring keyring = actors::keyring_in(store_); keyring.version() != keyring_.version() || !keys_) {
    keyring_ = std::move(keyring);
    const auto opened = actors::open_keyring(keyring_, self.identity().envelope_key());
    keys_ = opened ? std::optional(*opened) : std::nullopt;
  }
  if (!keys_) return self.view()->authority();

  security::Credential credential = self.credential();
  const security::Authority authority = actors::authority_of(keys_->authority());
  const security::Subject subject{security::Subject::Kind::coordinator, name_, parts_.endpoint->advertised_host};
  if (credential.certificate != certified_ || authority.certificate != signer_ ||
      actors::is_due_for_renewal(self.certificate(), self.settings())) {
    credential.certificate = security::certify(authority, subject, security::public_key_of(credential.key),
                                               actors::certificate_lifetime(self.settings()));
    self.accept(credential);
    certified_ = credential.certificate;
    signer_ = authority.certificate;
  }
  return fmt::to_string(fmt::join(keyring_.authorities(), ""));
}

entity::Duration Coordinator::keep_up() {
  const std::string authorities = refresh_credential();
  const security::Credential credential = parts_.membership.credential();
  if (std::exchange(presented_, authorities + credential.certificate) != presented_) {
    server_->present(authorities, credential);
  }
  replica_.set_takeover_timeout(std::chrono::milliseconds(parts_.membership.settings().takeover_timeout_ms()));

  v1::CoordinatorReport own;
  own.mutable_addresses()->set_api(report().addresses().api());
  own.set_shared(replica_.status().shared);
  own.set_key_generation(keys_ ? keyring_.authorities_size() : 0);
  tender_->tend(keyring_, keys_ ? &*keys_ : nullptr, own);
  {
    const std::scoped_lock lock(mutex_);
    report_ = own;
  }

  // The leader hears of news at once, and of progress with the next heartbeat.
  v1::CoordinatorReport news = report();
  news.clear_applied();
  news.clear_synced();
  if (std::exchange(last_reported_, news.SerializeAsString()) != last_reported_) parts_.report_changed();
  const bool settled = news.current() && news.blobs_checked() && (news.etcd_id() != 0 || !tender_->runs_member());
  return settled ? entity::Duration(1s) : 100ms;
}

v1::CoordinatorReport Coordinator::report() const {
  std::unique_lock lock(mutex_);
  v1::CoordinatorReport whole = report_;
  lock.unlock();
  const journal::Replica::Status status = replica_.status();
  whole.set_incarnation(parts_.membership.view()->incarnation());
  whole.set_shared(status.shared);
  whole.set_current(status.current);
  whole.set_applied(status.applied);
  whole.set_synced(status.synced);
  whole.set_supported_format(storage::kFormatVersion);
  const std::optional<uint64_t> missing = sweeper_.missing();
  whole.set_blobs_checked(missing.has_value());
  whole.set_missing_blobs(missing.value_or(0));
  whole.set_can_run_etcd(whole.problem().empty());
  if (whole.problem().empty()) whole.set_problem(status.problem.empty() ? backups_.problem() : status.problem);
  whole.set_problem(actors::reason_text(whole.problem()));
  return whole;
}

bool Coordinator::is_ready() const {
  const v1::CoordinatorReport own = report();
  const auto view = parts_.membership.view();
  const v1::Member* self = actors::find_member(view->members(), name_);
  return own.current() && self != nullptr && self->addresses().api() == own.addresses().api();
}

std::string Coordinator::etcd_log() const {
  std::string log;
  std::error_code absent;
  for (const auto& seat : std::filesystem::directory_iterator(parts_.directory / "etcd", absent)) {
    log += etcd::Member::log_tail(seat.path());
  }
  return log;
}

std::optional<std::string> Coordinator::certify_admin(const std::string& public_key) const {
  const auto keys = api_.keys();
  if (!keys) return std::nullopt;
  return security::certify(actors::authority_of(keys->authority()), {security::Subject::Kind::admin}, public_key,
                           kAdminLifetime);
}

}  // namespace troupe::cli
