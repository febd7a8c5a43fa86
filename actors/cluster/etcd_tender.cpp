#include "actors/cluster/etcd_tender.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "actors/cluster/cluster.hpp"
#include "actors/node/enrolment.hpp"
#include "actors/vault/keyring.hpp"
#include "runtime/security/keys.hpp"
#include "runtime/transport/ports.hpp"
#include "storage/file.hpp"

namespace troupe::actors {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kReclaimInterval{60};

// Below the ports that the kernel hands out, and apart for coordinators on one host.
uint16_t first_etcd_port(uint16_t api_port) { return 10'000 + 2 * (api_port % 10'000); }

bool is_seated(const v1::Member& member) { return member.seat() != v1::Member::JOINING; }

std::string file_or_nothing(const std::string& path) { return path.empty() ? "" : storage::read_file(path); }

}  // namespace

void EtcdTender::tend(const v1::Keyring& keyring, const v1::Keys* keys, v1::CoordinatorReport& report) {
  const auto view = parts_.membership.view();
  const v1::Member* self = find_member(view->members(), parts_.membership.name());
  if (self == nullptr) return stop();
  if (is_external(parts_.config) || (!report.shared() && view->members_size() == 1)) {
    *report.mutable_setup() = self->setup();
    return is_external(parts_.config) ? reach_external() : stop();
  }

  report.mutable_addresses()->MergeFrom(own_addresses());
  if (auto usable = member_ ? std::expected<void, std::string>() : etcd::Member::check_program(parts_.config.program());
      !usable) {
    return report.set_problem(usable.error());
  }
  const int generation = static_cast<int>(self->setup().trusted_generation());
  if (keys == nullptr || generation > keyring.etcd_authorities_size()) return;
  // One that has no seat yet believes every generation.
  const std::string authority = generation > 0 ? keyring.etcd_authorities(generation - 1)
                                               : fmt::to_string(fmt::join(keyring.etcd_authorities(), ""));
  renew_credential(*keys);
  is_seated(*self) ? run_member(*view, *self, authority, report) : stop();
  reach_members(*view, authority, member_ ? report.addresses().etcd_client() : "");
  if (!member_) return;

  report.set_etcd_id(parts_.client.own_id().value_or(0));
  report.set_problem(member_->problem());
  if (std::chrono::steady_clock::now() < next_reclaim_) return;
  next_reclaim_ = std::chrono::steady_clock::now() + kReclaimInterval;
  std::ignore = parts_.client.reclaim_space();
}

void EtcdTender::reach_external() {
  const v1::NodeConfig::Etcd& config = parts_.config;
  parts_.client.set_access({{config.endpoints().begin(), config.endpoints().end()},
                            file_or_nothing(config.authority_file()),
                            {file_or_nothing(config.certificate_file()), file_or_nothing(config.key_file())}});
}

// Ports that were once chosen are kept: without a quorum, the others could not be told of new ones.
v1::Addresses EtcdTender::own_addresses() {
  if (parts_.membership.identity().etcd_peer_port() == 0) {
    const uint16_t peer = transport::free_port_from(parts_.bind_host, first_etcd_port(parts_.api_port));
    const uint16_t client = transport::free_port_from(parts_.bind_host, peer + 1);
    parts_.membership.amend_identity([&](v1::NodeIdentity& identity) {
      identity.set_etcd_peer_port(peer);
      identity.set_etcd_client_port(client);
    });
  }
  const v1::NodeIdentity identity = parts_.membership.identity();
  const auto at = [&](uint32_t configured, uint32_t chosen) {
    return fmt::format("{}:{}", parts_.advertised_host, configured != 0 ? configured : chosen);
  };
  v1::Addresses addresses;
  addresses.set_etcd_peer(at(parts_.config.peer_port(), identity.etcd_peer_port()));
  addresses.set_etcd_client(at(parts_.config.client_port(), identity.etcd_client_port()));
  return addresses;
}

void EtcdTender::renew_credential(const v1::Keys& keys) {
  const v1::Settings settings = parts_.membership.settings();
  const security::Authority authority = authority_of(keys.etcd_authority());
  if (!is_due_for_renewal(certificate_, settings) && signer_ == authority.certificate) return;
  signer_ = authority.certificate;
  credential_.key = security::generate_key();
  credential_.certificate = security::certify(
      authority, {security::Subject::Kind::coordinator, parts_.membership.name(), parts_.advertised_host},
      security::public_key_of(credential_.key), certificate_lifetime(settings));
  certificate_ = security::inspect(credential_.certificate);
  if (member_) member_->set_credential(credential_);
}

void EtcdTender::reach_members(const v1::ClusterView& view, const std::string& authority,
                               const std::string& own_client) {
  etcd::Access access{{}, authority, credential_, std::string(security::kCoordinatorName)};
  if (!own_client.empty()) access.endpoints.push_back(own_client);
  for (const v1::Member& member : view.members()) {
    const std::string& endpoint = member.addresses().etcd_client();
    if (votes(member) && member.name() != parts_.membership.name() && !endpoint.empty()) {
      access.endpoints.push_back(endpoint);
    }
  }
  parts_.client.set_access(std::move(access));
}

// A member that forgot what it has acknowledged must not come back as itself.
bool EtcdTender::has_lost_data(const v1::Member& self, const std::string& seat) {
  const fs::path marker = parts_.data_directory / "etcd-seat";
  const bool had_data = exists(marker) && storage::read_file(marker) == seat;
  if (!etcd::Member::has_data(directory() / seat)) return had_data || (votes(self) && self.etcd_id() != 0);
  if (!had_data) storage::replace_file(marker, seat);
  return false;
}

void EtcdTender::run_member(const v1::ClusterView& view, const v1::Member& self, const std::string& authority,
                            v1::CoordinatorReport& report) {
  const std::string seat = fmt::format("{}-{}", view.incarnation(), self.seating());
  if (has_lost_data(self, seat)) {
    report.set_lost_seating(self.seating());
    report.set_problem("its etcd data is gone; with a quorum it is added afresh, and without one see `troupe revive`");
    return stop();
  }

  etcd::Member::Settings settings{.program = parts_.config.program(),
                                  .directory = directory() / seat,
                                  .cluster_token = fmt::format("{}-{}", view.id(), view.incarnation()),
                                  .bind_host = parts_.bind_host,
                                  .peer_address = report.addresses().etcd_peer(),
                                  .client_address = report.addresses().etcd_client(),
                                  .election_timeout = std::chrono::milliseconds(self.setup().election_timeout_ms()),
                                  .authority = authority};
  for (const v1::Member& member : view.members()) {
    if (is_seated(member) && member.name() != self.name()) settings.others.push_back(member.addresses().etcd_peer());
  }
  *report.mutable_setup() = self.setup();

  // Only a first start goes by the others.
  const std::string as = seat + self.setup().SerializeAsString();
  if (member_ && as == started_as_ &&
      (settings.others == started_with_ || etcd::Member::has_data(settings.directory))) {
    return;
  }
  member_.reset();
  if (!exists(settings.directory)) remove_all(directory());
  spdlog::info("starting its etcd member at {}", settings.peer_address);
  started_as_ = as;
  started_with_ = settings.others;
  member_ = std::make_unique<etcd::Member>(std::move(settings), credential_);
  next_reclaim_ = std::chrono::steady_clock::now() + kReclaimInterval / 10;
}

}  // namespace troupe::actors
