// Join tokens. Each is stored as its fingerprint, and admits one node.
#include <fmt/chrono.h>

#include "actors/cluster/cluster.hpp"
#include "proto/link.pb.h"
#include "proto/node.pb.h"

namespace troupe::actors {
namespace {

// By fingerprint, of which a token's id is the beginning.
constexpr Table<v1::TokenRecord> kTokens{"tokens"};
constexpr Table<v1::AdmitPeer> kLastAdmissions{"admissions"};  // By name.

constexpr size_t kTokenIdLength = 12;
constexpr size_t kMaxTokens = 10'000;
// So that the refusal of one that has expired can say so.
constexpr std::chrono::milliseconds kExpiredTokenMemory = std::chrono::days(1);

class Tokens : public Entity<v1::TokensState> {
 public:
  void on(const v1::StoreToken& order, Turn& turn) {
    const auto all = turn.scan(kTokens, "", "", kMaxTokens);
    const bool full = all.size() == kMaxTokens;
    const auto forgotten = std::ranges::count_if(all, [&](const auto& row) {
      const bool old = row.value.view().expires_unix_ms() + (full ? 0 : kExpiredTokenMemory.count()) < turn.unix_ms();
      if (old) turn.remove(kTokens, row.key);
      return old;
    });
    if (full && forgotten == 0) return turn.refuse(Refusal::Code::refused, "10,000 tokens have yet to expire");

    const uint64_t asked_ms = order.request().lifetime_ms();
    state_.set_last_number(state_.last_number() + 1);
    v1::TokenRecord record;
    record.set_number(state_.last_number());
    v1::Token& token = *record.mutable_view();
    token.set_id(order.fingerprint().substr(0, kTokenIdLength));
    token.set_role(order.request().role());
    token.set_expires_unix_ms(turn.unix_ms() +
                              static_cast<int64_t>(asked_ms != 0 ? asked_ms : settings_in(turn).token_lifetime_ms()));
    turn.put(kTokens, order.fingerprint(), record);
    turn.reply(token);
  }

  void on(const v1::ListTokensRequest& /*request*/, Turn& turn) {
    v1::ListTokensResponse list;
    for (const auto& [key, record] : turn.scan(kTokens, "", "", kMaxTokens)) {
      if (!expired(record, turn) && !voided(record)) *list.add_tokens() = record.view();
    }
    std::ranges::sort(*list.mutable_tokens(), {}, &v1::Token::expires_unix_ms);
    turn.reply(std::move(list));
  }

  void on(const v1::RevokeTokenRequest& request, Turn& turn) {
    auto found = turn.scan(kTokens, request.id(), "", 1);
    if (found.empty() || found[0].value.view().id() != request.id()) {
      return turn.refuse(Refusal::Code::not_found, "there is no token with that id; `troupe token list` shows them");
    }
    found[0].value.mutable_view()->set_revoked(true);
    turn.put(kTokens, found[0].key, found[0].value);
    turn.reply(found[0].value.view());
  }

  // Answered with an Enrolled that says only whether the name is taken.
  void on(const v1::ClaimToken& claim, Turn& turn) {
    v1::AdmitPeer admission = claim.admission();
    std::optional<v1::TokenRecord> record = turn.find(kTokens, admission.token());
    if (const std::string why = objection(record, admission, turn); !why.empty()) {
      return turn.refuse(Refusal::Code::denied, why);
    }
    v1::Enrolled answer;
    if (!record->view().claimed_by().empty()) return turn.reply(std::move(answer));

    admission.set_role(record->view().role());
    answer.set_name_taken(name_is_taken(admission, turn));
    turn.reply(answer);
    if (answer.name_taken()) return;

    record->mutable_view()->set_claimed_by(admission.name());
    record->set_instance_key(admission.instance_key());
    turn.put(kTokens, admission.token(), *record);
    turn.put(kLastAdmissions, admission.name(), admission);
    turn.send(peer_address(admission.name()), admission);
    turn.send(credential_address(admission.name()), admission);
    if (admission.role() == v1::ROLE_COORDINATOR) turn.send(cluster_address(), admission);
  }

  void on(const v1::Reincarnated& /*reincarnated*/, Turn& /*turn*/) {
    state_.set_void_before(state_.last_number() + 1);
  }

 private:
  static bool expired(const v1::TokenRecord& record, const Turn& turn) {
    return record.view().expires_unix_ms() <= turn.unix_ms();
  }
  bool voided(const v1::TokenRecord& record) const { return record.number() < state_.void_before(); }

  std::string objection(const std::optional<v1::TokenRecord>& record, const v1::AdmitPeer& admission,
                        const Turn& turn) const {
    if (!record) return "the cluster does not know this token";
    const v1::Token& token = record->view();
    if (token.revoked()) return "this token was revoked";
    if (voided(*record)) return "this token was voided when the cluster was restored";
    if (expired(*record, turn)) {
      return fmt::format("this token expired at {:%F %T} UTC", fmt::gmtime(token.expires_unix_ms() / 1000));
    }
    const bool by_another =
        record->instance_key() != admission.instance_key() || token.claimed_by() != admission.name();
    if (!token.claimed_by().empty() && by_another) return "this token was used by the node " + token.claimed_by();
    return "";
  }

  // Another machine's admission under the same name, which may still be on its way.
  std::optional<v1::AdmitPeer> recent_rival(const v1::AdmitPeer& admission, const Turn& turn) const {
    std::optional<v1::AdmitPeer> last = turn.find(kLastAdmissions, admission.name());
    if (!last || last->instance_key() == admission.instance_key()) return std::nullopt;
    const std::optional<v1::TokenRecord> record = turn.find(kTokens, last->token());
    return record && !voided(*record) ? last : std::nullopt;
  }

  // Another machine gets a node's name only once that node's grace has run out.
  bool name_is_taken(const v1::AdmitPeer& admission, const Turn& turn) const {
    const auto peer = turn.peek<v1::PeerState>(peer_address(admission.name()));
    const auto credential = turn.peek<v1::CredentialState>(credential_address(admission.name()));
    if (const auto rival = recent_rival(admission, turn)) {
      const bool has_arrived = credential && credential->token() == rival->token() && peer &&
                               (credential->revoked() || peer->standing() != v1::PeerState::FORGOTTEN);
      if (!has_arrived) return true;
    }
    if (!peer || peer->standing() == v1::PeerState::FORGOTTEN) return false;
    if (peer->standing() == v1::PeerState::LEAVING || peer->role() != admission.role()) return true;
    if (credential && credential->instance_key() == admission.instance_key()) return false;
    return peer->session().open() || peer->in_grace();
  }
};

}  // namespace

Kind tokens_kind() {
  return Declare<Tokens>("tokens")
      .created_by<v1::StoreToken, v1::ListTokensRequest, v1::RevokeTokenRequest, v1::ClaimToken>()
      .handles<v1::Reincarnated>();
}

}  // namespace troupe::actors
