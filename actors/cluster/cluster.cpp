// The cluster entity holds the settings and the coordinators. The leader's steward makes etcd agree with it.
#include "actors/cluster/cluster.hpp"

#include "actors/vault/vault.hpp"
#include "formats/settings/settings.hpp"
#include "proto/run.pb.h"
#include "proto/scheduler.pb.h"
#include "proto/vault.pb.h"

namespace troupe::actors {
namespace {

constexpr int kMaxProfiles = 100;

class Cluster : public Entity<v1::ClusterState> {
 public:
  void on(const v1::ReadCluster& /*request*/, Turn& turn) { turn.reply(state_); }
  void on(const v1::GetSettingsRequest& /*request*/, Turn& turn) { turn.reply(state_.settings()); }

  void on(const v1::UpdateSettingsRequest& request, Turn& turn) {
    v1::Settings settings = state_.settings().settings();
    for (const std::string& name : request.reset()) {
      const auto* field = v1::Settings::descriptor()->FindFieldByName(name);
      if (field == nullptr) return turn.refuse(Refusal::Code::invalid, "there is no setting " + name);
      v1::Settings::GetReflection()->ClearField(&settings, field);
    }
    if (!request.set().unknown_fields().empty()) {
      return turn.refuse(Refusal::Code::invalid, "the leader does not know one of these settings; upgrade it first");
    }
    settings.MergeFrom(request.set());
    if (auto within = formats::check_limits(settings); !within) {
      return turn.refuse(Refusal::Code::invalid, within.error());
    }
    if (settings.SerializeAsString() != state_.settings().settings().SerializeAsString()) {
      *state_.mutable_settings()->mutable_settings() = std::move(settings);
      state_.mutable_settings()->set_version(state_.settings().version() + 1);
      changed();
      turn.send(catalog_address(), v1::ReviewRetention());
      turn.send(scheduler_address(), v1::ReviewQueues());
    }
    turn.reply(state_.settings());
  }

  void on(const v1::PauseClusterRequest& request, Turn& turn) {
    if (request.paused() == state_.paused().empty()) {
      state_.set_paused(request.paused() ? "an operator paused it" : "");
      changed();
      turn.send(scheduler_address(), v1::ReviewQueues());
    }
    turn.reply(v1::Empty());
  }

  void on(const v1::AdmitAdmin& admission, Turn& turn) {
    if (admission.alone()) state_.clear_admin_keys();
    if (std::ranges::count(state_.admin_keys(), admission.key()) > 0) return;
    if (state_.admin_keys_size() >= kMaxProfiles) return turn.refuse(Refusal::Code::refused, "there are 100 profiles");
    state_.add_admin_keys(admission.key());
    changed();
  }

  // A member that comes again under its name is another machine, or has lost its data, and is seated afresh.
  void on(const v1::AdmitPeer& admission, Turn& turn) {
    const auto known = std::ranges::find(*state_.mutable_members(), admission.name(), &v1::Member::name);
    v1::Member& member = known != state_.members().end() ? *known : *state_.add_members();
    member.set_name(admission.name());
    member.set_gives_up_seat(member.seat() != v1::Member::JOINING);
    member.mutable_addresses()->set_api(admission.candidacy().address());
    changed();

    v1::ChangeKeys change;
    v1::KeyHolder& holder = *change.add_add();
    holder.set_name(admission.name());
    holder.set_public_key(admission.candidacy().envelope_key());
    turn.send(vault_address(), std::move(change));
  }

  void on(const v1::RemoveMember& /*request*/, Turn& turn) {
    const auto member = std::ranges::find(*state_.mutable_members(), turn.sender().id(), &v1::Member::name);
    if (member == state_.members().end()) return turn.send(turn.sender(), v1::PeerRemoved());
    member->set_leaving(true);
    changed();
  }

  void on(const v1::AmendCluster& request, Turn& turn) {
    if (request.version() != state_.version()) return turn.refuse(Refusal::Code::busy, "the cluster has changed");
    changed();
    if (request.has_trusted_generation()) return state_.set_trusted_generation(request.trusted_generation());

    const std::string& name = request.has_member() ? request.member().name() : request.removed();
    const auto member = std::ranges::find(*state_.mutable_members(), name, &v1::Member::name);
    if (member == state_.members().end()) throw std::logic_error("there is no such member");
    if (request.has_member()) {
      *member = request.member();
      return;
    }
    state_.mutable_members()->erase(member);
    v1::ChangeKeys change;
    change.add_drop(name);
    turn.send(vault_address(), std::move(change));
    turn.send(peer_address(name), v1::PeerRemoved());
  }

 private:
  void changed() { state_.set_version(state_.version() + 1); }
};

}  // namespace

// It is created with its store.
Kind cluster_kind() {
  return Declare<Cluster>("cluster")
      .handles<v1::ReadCluster, v1::GetSettingsRequest, v1::UpdateSettingsRequest, v1::PauseClusterRequest,
               v1::AdmitAdmin, v1::AdmitPeer, v1::RemoveMember, v1::AmendCluster>();
}

}  // namespace troupe::actors
