#include "actors/node/enrolment.hpp"

#include <fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "runtime/security/keys.hpp"
#include "runtime/security/sealing.hpp"
#include "runtime/transport/pinning.hpp"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::Refusal;
using std::chrono::system_clock;

constexpr auto kJoinPatience = 20s;
constexpr auto kEnrolPatience = 5s;

bool may_pass(const Refusal& refusal) {
  return refusal.code == Refusal::Code::unavailable || refusal.code == Refusal::Code::busy;
}

bool has_expired(const std::optional<security::CertificateFacts>& facts) {
  return !facts || facts->expires <= system_clock::now();
}

}  // namespace

bool is_due_for_renewal(const std::optional<security::CertificateFacts>& facts, const v1::Settings& settings) {
  if (!facts) return true;
  const std::chrono::milliseconds wanted(settings.certificate_lifetime_ms());
  const std::chrono::milliseconds life = std::min<std::chrono::milliseconds>(facts->expires - facts->issued, wanted);
  return facts->issued + life / 3 <= system_clock::now();
}

void note_expiry(const std::optional<security::CertificateFacts>& facts) {
  if (!facts || facts->expires > system_clock::now()) return;
  spdlog::warn("this node's certificate expired at {:%F %T} UTC; it is being renewed",
               fmt::gmtime(facts->expires.time_since_epoch().count()));
}

Enrolment::Enrolment(Parts parts) : parts_(std::move(parts)), routine_("renewal", [this] { return maintain(); }) {}

std::expected<void, std::string> Enrolment::join() {
  Membership& self = parts_.membership;
  const bool has_credential = !self.credential().key.empty();
  const bool is_new = parts_.token && security::fingerprint(parts_.token->secret) != self.identity().token();
  if (has_credential && !is_new) {
    if (self.identity().role() == v1::ROLE_WORKER) note_expiry(self.certificate());
    return {};
  }
  if (!parts_.token) return std::unexpected("this node's credential is lost; start it with --join and a token");

  const auto deadline = std::chrono::steady_clock::now() + kJoinPatience;
  const std::string key = security::generate_key();
  while (true) {
    const auto enrolled = enrol(key, self.identity().instance_key(), true);
    if (enrolled) return {};
    // A member goes on with what it has: the token may serve only to name new addresses.
    if (has_credential) {
      spdlog::warn("the token was not used: {}", enrolled.error().message);
      return {};
    }
    if (!may_pass(enrolled.error()) || std::chrono::steady_clock::now() > deadline) {
      return std::unexpected("cannot join: " + enrolled.error().message);
    }
    std::this_thread::sleep_for(250ms);
  }
}

void Enrolment::doubt(const std::string& address) {
  const std::scoped_lock lock(mutex_);
  if (!doubted_by_ || !address.empty()) doubted_by_ = address;
}

entity::Duration Enrolment::maintain() {
  std::optional<std::string> doubted_by;
  {
    const std::scoped_lock lock(mutex_);
    doubted_by.swap(doubted_by_);
  }
  const Membership& self = parts_.membership;
  const security::Credential credential = self.credential();
  // A coordinator certifies its own key, so that it needs no quorum.
  const bool is_worker = self.identity().role() == v1::ROLE_WORKER;
  const bool renews = is_worker && is_due_for_renewal(self.certificate(), self.settings());
  if (!renews && !doubted_by && !has_expired(self.certificate())) return 1s;

  const std::string first = doubted_by.value_or("");
  auto enrolled = enrol(renews ? security::generate_key() : credential.key, credential.key, false, first);
  const auto denied = [&] { return !enrolled && enrolled.error().code == Refusal::Code::denied; };
  const std::string why = enrolled ? "" : enrolled.error().message;
  if (denied()) enrolled = enrol(security::generate_key(), self.identity().instance_key(), false, first);
  if (denied() && parts_.token) enrolled = enrol(security::generate_key(), self.identity().instance_key(), true, first);

  if (denied()) {
    parts_.expelled(why);
  } else if (renews && std::exchange(last_failure_, why) != why && !enrolled) {
    spdlog::warn("cannot renew this node's certificate yet: {}", why);
  }
  return 1s;
}

std::vector<std::string> Enrolment::addresses(const std::string& first) const {
  std::vector<std::string> all;
  const auto add = [&](const std::string& address) {
    if (!address.empty() && std::ranges::count(all, address) == 0) all.push_back(address);
  };
  add(first);
  std::ranges::for_each(parts_.hints(), add);
  if (parts_.token) std::ranges::for_each(parts_.token->addresses, add);
  const auto view = parts_.membership.view();
  for (const v1::Member& member : view->members()) add(member.addresses().api());
  std::erase(all, parts_.address);
  return all;
}

std::expected<std::string, Refusal> Enrolment::authority_for(const std::string& address) const {
  auto pinned = transport::fetch_authority(address, parts_.token->authority);
  if (pinned) return *std::move(pinned);
  return entity::refusal(pinned.error().foreign ? Refusal::Code::refused : Refusal::Code::unavailable,
                         pinned.error().message);
}

std::expected<void, Refusal> Enrolment::enrol(const std::string& key, const std::string& signer, bool with_token,
                                              const std::string& first_address) {
  const v1::NodeIdentity identity = parts_.membership.identity();
  v1::Enrol::Terms terms;
  terms.set_cluster(parts_.membership.view()->id());
  terms.set_name(identity.name());
  terms.set_public_key(security::public_key_of(key));
  terms.set_protocol(kProtocol);
  if (with_token) terms.set_token_secret(parts_.token->secret);
  terms.mutable_candidacy()->set_address(parts_.address);
  terms.mutable_candidacy()->set_envelope_key(security::envelope_public_key(identity.envelope_key()));

  v1::Enrol request;
  request.set_terms(terms.SerializeAsString());
  request.set_signer(security::public_key_of(signer));
  request.set_signature(security::sign(signer, request.terms()));

  Refusal failure{Refusal::Code::unavailable, "no coordinator is known"};
  for (const std::string& address : addresses(first_address)) {
    const auto authority = with_token ? authority_for(address) : parts_.membership.view()->authority();
    const auto enrolled =
        !authority ? std::unexpected(authority.error())
                   : entity::reply_as<v1::Enrolled>(Remote({{address}, *authority, {}}).call(request, kEnrolPatience));
    if (enrolled) return accept(*enrolled, key, with_token);
    if (may_pass(failure)) failure = {enrolled.error().code, fmt::format("{}: {}", address, enrolled.error().message)};
    if ((authority && !may_pass(enrolled.error())) || routine_.stopping()) break;
  }
  return std::unexpected(failure);
}

std::expected<void, Refusal> Enrolment::accept(const v1::Enrolled& enrolled, const std::string& key, bool with_token) {
  Membership& self = parts_.membership;
  if (enrolled.name_taken()) {
    const std::string name = self.name();
    const std::string suffix =
        '-' + security::fingerprint(security::public_key_of(self.identity().instance_key())).substr(0, 4);
    if (parts_.name_is_given || self.identity().role() != v1::ROLE_UNSPECIFIED || name.ends_with(suffix)) {
      return entity::refusal(Refusal::Code::refused,
                             fmt::format("the cluster has a node named {0}; give another --name, or first run `troupe "
                                         "peer revoke {0}`",
                                         name));
    }
    self.amend_identity([&](v1::NodeIdentity& identity) { identity.set_name(name.substr(0, 58) + suffix); });
    return entity::refusal(Refusal::Code::busy, "the host's name is taken");
  }

  self.accept(enrolled.view());
  if (with_token) {
    self.amend_identity([&](v1::NodeIdentity& identity) { identity.set_role(enrolled.role()); });
  }
  // Asking only to be sure must not break the node's connections.
  const security::Credential held = self.credential();
  if (key != held.key || has_expired(self.certificate())) self.accept({enrolled.certificate(), key});
  // Last, so that a join that is cut short is made again.
  if (with_token) {
    self.amend_identity(
        [&](v1::NodeIdentity& identity) { identity.set_token(security::fingerprint(parts_.token->secret)); });
  }
  return {};
}

}  // namespace troupe::actors
