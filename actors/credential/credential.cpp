// Which key speaks for a node. A certificate counts only while its key is the one recorded here.
#include <fmt/core.h>

#include "actors/kinds.hpp"
#include "proto/cluster.pb.h"
#include "runtime/security/keys.hpp"

namespace troupe::actors {
namespace {

class Credential : public Entity<v1::CredentialState> {
 public:
  void on(const v1::AdmitPeer& admission, Turn& /*turn*/) {
    if (state_.revoked() || state_.instance_key() != admission.instance_key()) state_.Clear();
    state_.set_role(admission.role());
    state_.set_instance_key(admission.instance_key());
    state_.set_token(admission.token());
  }

  // The former key stays valid until the new one is first used, so a node that never gets the answer loses nothing.
  void on(const v1::IssueKey& request, Turn& turn) {
    const std::string_view name = turn.self().id();
    if (state_.revoked()) return turn.refuse(Refusal::Code::denied, fmt::format("the node {} was revoked", name));

    const std::string signer = security::fingerprint(request.signer());
    use(signer);
    const bool vouched = state_.restored() || (!request.token().empty() && request.token() == state_.token());
    if (signer != state_.live_key() && !(vouched && request.signer() == state_.instance_key())) {
      return turn.refuse(Refusal::Code::denied, fmt::format("this is not the live credential of the node {}", name));
    }
    if (state_.live_key().empty()) state_.set_live_key(request.key());
    if (request.key() != state_.live_key()) state_.set_next_key(request.key());
    if (signer == state_.live_key()) state_.clear_restored();
    turn.reply(state_);
  }

  void on(const v1::KeyUsed& used, Turn& /*turn*/) { use(used.key()); }
  void on(const v1::PeerRemoved& /*removed*/, Turn& /*turn*/) { state_.set_revoked(true); }

 private:
  void use(const std::string& key) {
    if (key != state_.next_key()) return;
    state_.set_live_key(key);
    state_.clear_next_key();
    state_.clear_restored();
  }
};

}  // namespace

Kind credential_kind() {
  return Declare<Credential>("credential")
      .created_by<v1::AdmitPeer>()
      .handles<v1::IssueKey, v1::KeyUsed, v1::PeerRemoved>();
}

}  // namespace troupe::actors
