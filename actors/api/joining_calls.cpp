// Join tokens, and the enrolment by which a node gets or renews its certificate.
#include <fmt/core.h>
#include <re2/re2.h>

#include "actors/addresses.hpp"
#include "actors/api/api.hpp"
#include "actors/cluster/etcd_tender.hpp"
#include "actors/cluster/founding.hpp"
#include "actors/node/enrolment.hpp"
#include "actors/vault/keyring.hpp"
#include "formats/settings/address.hpp"
#include "formats/settings/duration.hpp"
#include "runtime/security/keys.hpp"

namespace troupe::actors {
namespace {

using entity::Refusal;

constexpr size_t kTokenSecretBytes = 32;
constexpr size_t kMaxEnrolBytes = 4096;
constexpr size_t kEnvelopeKeyBytes = 32;

Reply create_token(const Api& api, const v1::CreateTokenRequest& request) {
  if (request.role() != v1::ROLE_WORKER && request.role() != v1::ROLE_COORDINATOR) {
    return refusal(Refusal::Code::invalid, "a token is for a worker or for a coordinator");
  }
  if (std::cmp_greater(request.lifetime_ms(), formats::kMaxDuration.count())) {
    return refusal(Refusal::Code::invalid, "a token lasts at most a hundred years");
  }
  if (request.role() == v1::ROLE_COORDINATOR && !EtcdTender::is_external(api.etcd)) {
    if (const auto usable = etcd::Member::check_program(api.etcd.program()); !usable) {
      return refusal(Refusal::Code::refused,
                     fmt::format("{} could not replicate: {}", api.membership.name(), usable.error()));
    }
  }

  security::JoinToken token{security::random_hex(kTokenSecretBytes)};
  v1::StoreToken order;
  order.set_fingerprint(security::fingerprint(token.secret));
  *order.mutable_request() = request;
  auto stored = api.ask<v1::Token>(tokens_address(), std::move(order));
  if (!stored) return std::unexpected(stored.error());

  const v1::ClusterView view = view_in(api.store).value();
  token.authority = security::authority_fingerprint(view.authority());
  for (const v1::Member& member : view.members()) {
    if (!member.addresses().api().empty() && !member.leaving()) token.addresses.push_back(member.addresses().api());
  }
  stored->set_text(security::encode(token));
  return make_body(*std::move(stored));
}

std::expected<v1::Enrol::Terms, Refusal> checked_terms(const v1::Enrol& request, const std::string& cluster) {
  v1::Enrol::Terms terms;
  if (request.ByteSizeLong() > kMaxEnrolBytes || !terms.ParseFromString(request.terms()) ||
      !security::verify(request.signer(), request.terms(), request.signature())) {
    return refusal(Refusal::Code::invalid, "the request is malformed, or its signature is wrong");
  }
  if (!interoperates(terms.protocol())) {
    return refusal(Refusal::Code::refused, fmt::format("the node speaks protocol {} and the cluster {}; upgrade one "
                                                       "release at a time",
                                                       terms.protocol(), kProtocol));
  }
  if (!terms.cluster().empty() && terms.cluster() != cluster) {
    return refusal(Refusal::Code::refused,
                   fmt::format("the node belongs to the cluster {}, and this is the cluster {}; "
                               "join with an empty data directory",
                               terms.cluster(), cluster));
  }
  const v1::Candidacy& candidacy = terms.candidacy();
  if (!is_node_name(terms.name()) || candidacy.envelope_key().size() != kEnvelopeKeyBytes ||
      (!candidacy.address().empty() && !formats::is_host_and_port(candidacy.address()))) {
    return refusal(Refusal::Code::invalid, "the node's name, address or key is malformed");
  }
  return terms;
}

std::expected<v1::Enrolled, Refusal> claim_token(const Api& api, const v1::Enrol::Terms& terms,
                                                 const std::string& signer) {
  v1::ClaimToken claim;
  v1::AdmitPeer& admission = *claim.mutable_admission();
  admission.set_name(terms.name());
  admission.set_instance_key(signer);
  admission.set_token(security::fingerprint(terms.token_secret()));
  *admission.mutable_candidacy() = terms.candidacy();
  return api.ask<v1::Enrolled>(tokens_address(), std::move(claim));
}

Reply enrol_node(const Api& api, const v1::Enrol& request) {
  const auto terms = checked_terms(request, api.membership.view()->id());
  if (!terms) return std::unexpected(terms.error());

  v1::IssueKey issue;
  issue.set_key(security::fingerprint(terms->public_key()));
  issue.set_signer(request.signer());
  if (!terms->token_secret().empty()) {
    auto claimed = claim_token(api, *terms, request.signer());
    if (!claimed || claimed->name_taken()) return replying_with(std::move(claimed));
    issue.set_token(security::fingerprint(terms->token_secret()));
  }
  const auto record = api.ask<v1::CredentialState>(credential_address(terms->name()), std::move(issue));
  if (!record && record.error().code == Refusal::Code::not_found) {
    return refusal(Refusal::Code::denied, fmt::format("the cluster has no node {}", terms->name()));
  }
  const auto keys = record ? api.keys() : std::unexpected(record.error());
  if (!keys) return std::unexpected(keys.error());

  v1::Enrolled enrolled;
  enrolled.set_role(record->role());
  *enrolled.mutable_view() = view_in(api.store).value();
  const auto kind =
      record->role() == v1::ROLE_COORDINATOR ? security::Subject::Kind::coordinator : security::Subject::Kind::worker;
  enrolled.set_certificate(security::certify(authority_of(keys->authority()), {kind, terms->name()},
                                             terms->public_key(),
                                             certificate_lifetime(enrolled.view().settings().settings())));
  return make_body(std::move(enrolled));
}

}  // namespace

void add_joining_calls(const Api& api) {
  const auto to_tokens = [](const auto&) { return tokens_address(); };
  api.at_leader<v1::CreateTokenRequest>(create_token);
  api.relay<v1::ListTokensRequest>(to_tokens);
  api.relay<v1::RevokeTokenRequest>(to_tokens);

  api.desk.add_blocking<v1::Enrol>(Desk::For::anyone, Desk::At::leader,
                                   [&api](const v1::Enrol& request, const auto&) { return enrol_node(api, request); });
  api.desk.add<v1::KeyUsed>(
      Desk::For::coordinators, Desk::At::leader, [&api](const v1::KeyUsed& used, const auto&, Respond respond) {
        api.leadership.ask({credential_address(used.node()), make_body(used)}, std::move(respond));
      });
}

}  // namespace troupe::actors
