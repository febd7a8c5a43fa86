#include "cli/node/origins.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <re2/re2.h>

#include "actors/cluster/founding.hpp"
#include "actors/vault/keyring.hpp"
#include "cli/file.hpp"
#include "cli/node/host.hpp"
#include "cli/node/node.hpp"
#include "cli/node/worker.hpp"
#include "runtime/security/keys.hpp"
#include "runtime/security/sealing.hpp"
#include "storage/data_directory.hpp"

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

template <class T>
T or_throw(std::expected<T, std::string> result) {
  if (!result) throw std::runtime_error(result.error());
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}

std::string default_node_name() {
  std::string name = host_name().substr(0, 63);
  RE2::GlobalReplace(&name, R"([^\w.-])", "-");
  return name.empty() ? "node" : name;
}

void make_keys(v1::NodeIdentity& identity) {
  identity.set_instance_key(security::generate_key());
  identity.set_envelope_key(security::generate_secret_key());
}

v1::KeyHolder as_holder(const v1::NodeIdentity& identity) {
  v1::KeyHolder holder;
  holder.set_name(identity.name());
  holder.set_public_key(security::envelope_public_key(identity.envelope_key()));
  return holder;
}

// Its certificates follow when it starts.
actors::Founder prepare_founder(actors::Membership& membership, v1::NodeIdentity& identity, v1::Keyring keyring) {
  if (membership.credential().key.empty()) membership.accept(security::Credential{"", security::generate_key()});
  if (identity.admin_key().empty()) identity.set_admin_key(security::generate_key());
  identity.set_role(v1::ROLE_COORDINATOR);
  const auto fingerprint_of = [](const std::string& key) {
    return security::fingerprint(security::public_key_of(key));
  };
  return {identity.name(), security::public_key_of(identity.instance_key()),
          fingerprint_of(membership.credential().key), fingerprint_of(identity.admin_key()), std::move(keyring)};
}

void reincarnate(actors::Membership& membership, v1::NodeIdentity identity, storage::Store& store,
                 const std::string& opening_key) {
  v1::Keyring keyring =
      or_throw(actors::reincarnate_keyring(actors::keyring_in(store), opening_key, as_holder(identity)));
  const actors::Founder founder = prepare_founder(membership, identity, std::move(keyring));
  // By the clock, so that a second restore of one backup is later than the first.
  const uint64_t incarnation = std::max<uint64_t>(std::time(nullptr), membership.view()->incarnation() + 1);
  or_throw(actors::reincarnate_cluster(store, founder, incarnation));
  membership.amend_identity([&](v1::NodeIdentity& stored) { stored = identity; });
}

void tell_next_steps(const fs::path& directory) {
  fmt::print(
      stderr,
      "Its join tokens are void, and its former coordinators are refused.\n"
      "1. Start it: troupe node --data-dir {0} --listen HOST:PORT\n"
      "2. Workers come back by themselves if its address is one that they know. If not, add it to `coordinators` in\n"
      "   their config files.\n"
      "3. Look at `troupe runs`. A job that is queued here may have run since, so cancel what must not run again.\n"
      "4. troupe cluster resume\n"
      "5. Join further coordinators with new tokens.\n",
      directory.string());
}

int64_t unpack_backup(const fs::path& backup, const fs::path& directory) {
  const storage::File file(backup, O_RDONLY);
  uint64_t offset = 0;
  const auto source = [&]() -> std::expected<std::string, std::string> {
    std::string bytes = file.read(offset, size_t{1} << 20);
    offset += bytes.size();
    return bytes;
  };
  fs::create_directories(directory / "blobs");
  const auto made = storage::read_backup(source, directory / "cluster", directory / "blobs");
  if (!made) throw std::runtime_error(fmt::format("{}: {}", backup.string(), made.error()));
  return *made;
}

}  // namespace

void establish_identity(actors::Membership& membership, const fs::path& directory, const std::string& name,
                        bool may_found) {
  const v1::NodeIdentity known = membership.identity();
  if (known.name().empty() && exists(directory / "cluster")) {
    throw std::runtime_error(
        fmt::format("{} holds a store and no identity; run `troupe restore` on it again, or name an "
                    "empty directory",
                    directory.string()));
  }
  if (known.role() != v1::ROLE_UNSPECIFIED && !name.empty() && name != known.name()) {
    throw std::runtime_error(fmt::format("{} belongs to the node '{}'; leave out --name, or give that one",
                                         directory.string(), known.name()));
  }
  if (known.role() != v1::ROLE_UNSPECIFIED) return;
  if (may_found && !known.name().empty() && known.admin_key().empty()) {
    throw std::runtime_error("this node has not joined yet; give --join, or an empty directory");
  }
  membership.amend_identity([&](v1::NodeIdentity& identity) {
    if (identity.name().empty()) make_keys(identity);
    if (identity.name().empty() || !name.empty()) identity.set_name(name.empty() ? default_node_name() : name);
    identity.set_admin_key(may_found ? security::generate_key() : "");
  });
}

void found(actors::Membership& membership, const fs::path& directory) {
  // Whatever is there is from a founding that was cut short.
  fs::remove_all(directory / "cluster");
  v1::NodeIdentity identity = membership.identity();
  const std::string id = security::random_hex(16);
  const actors::Founder founder =
      prepare_founder(membership, identity, actors::create_keyring(id, as_holder(identity)));
  or_throw(actors::found_cluster(*open_store_or_throw(directory / "cluster", storage::Lifetime::durable), id, founder));
  membership.amend_identity([&](v1::NodeIdentity& stored) { stored = identity; });
}

std::unique_ptr<storage::DiskStore> open_cluster_store(actors::Membership& membership, const fs::path& directory) {
  auto store = open_store_or_throw(directory / "cluster", storage::Lifetime::durable);
  const std::optional<v1::ClusterView> view = actors::view_in(*store);
  if (view) membership.accept(*view);
  if (!view || view->incarnation() == membership.view()->incarnation()) return store;
  store.reset();
  fs::remove_all(directory / "cluster");
  return open_store_or_throw(directory / "cluster", storage::Lifetime::durable);
}

void restore_node(const RestoreOptions& options) {
  const std::string recovery_key =
      or_throw(security::decode_recovery_key(or_throw(read_file(options.recovery_key, 4096))));
  const storage::DataDirectory claimed = or_throw(storage::DataDirectory::claim(options.data_dir));
  const fs::path directory = claimed.path();
  actors::Membership membership(directory);
  if (!membership.identity().name().empty()) {
    throw std::runtime_error(fmt::format("{} holds a node; restore into an empty directory", directory.string()));
  }
  v1::NodeIdentity identity;
  identity.set_name(options.name.empty() ? default_node_name() : options.name);
  if (!actors::is_node_name(identity.name())) throw std::runtime_error(std::string(kNameRule));
  make_keys(identity);

  // Without an identity, whatever is there is from a restore that did not finish.
  fs::remove_all(directory / "cluster");
  const int64_t made_unix_ms = unpack_backup(options.backup, directory);
  const auto store = open_store_or_throw(directory / "cluster", storage::Lifetime::durable);
  if (!actors::open_keyring(actors::keyring_in(*store), recovery_key)) {
    throw std::runtime_error("this recovery key does not open the backup; it needs the one that was current then");
  }
  reincarnate(membership, std::move(identity), *store, recovery_key);
  fmt::print(stderr, "Restored the cluster as it was at {:%F %T} UTC. Whatever it acknowledged after that is lost.\n",
             fmt::gmtime(made_unix_ms / 1000));
  tell_next_steps(directory);
}

void revive_node(const fs::path& data_dir) {
  if (!exists(data_dir / "cluster"))
    throw std::runtime_error(fmt::format("{} is not a coordinator's", data_dir.string()));
  const storage::DataDirectory claimed = or_throw(storage::DataDirectory::claim(data_dir));
  actors::Membership membership(claimed.path());
  const v1::NodeIdentity identity = membership.identity();
  const auto store = open_store_or_throw(claimed.path() / "cluster", storage::Lifetime::durable);
  if (!actors::open_keyring(actors::keyring_in(*store), identity.envelope_key())) {
    throw std::runtime_error("this coordinator never got the cluster's keys; revive another, or restore a backup");
  }
  reincarnate(membership, identity, *store, identity.envelope_key());
  fmt::print(
      stderr,
      "Revived the cluster with {} as its only coordinator. What the others acknowledged and this one had not yet\n"
      "received is lost, logs included.\n",
      identity.name());
  tell_next_steps(claimed.path());
}

}  // namespace troupe::cli
