#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "actors/node/remote.hpp"

namespace troupe::actors {

bool is_node_name(std::string_view text);

// What a node is to its cluster, as it keeps it in files of its data directory: its identity, its one credential and
// its view of the cluster. From those follow its connections to the other coordinators, which all its parts share. Safe
// to call from any thread. A file that cannot be read or written throws.
class Membership {
 public:
  struct Contact {
    std::string name;
    std::string address;
    bool voter = false;
    std::shared_ptr<Remote> control;
    std::shared_ptr<Remote> bulk;  // So that a large log delays no heartbeat.
  };
  using Contacts = std::vector<Contact>;

  // Reads whichever files there are. With an empty `directory`, nothing is stored.
  explicit Membership(std::filesystem::path directory);

  // Before any other thread uses this object. Called after the credential or the view has changed.
  void on_change(std::function<void()> notice) { notices_.push_back(std::move(notice)); }

  v1::NodeIdentity identity() const;
  std::string name() const;
  void amend_identity(const std::function<void(v1::NodeIdentity&)>& amend);

  security::Credential credential() const;
  // Nothing while it has none.
  std::optional<security::CertificateFacts> certificate() const;
  void accept(const security::Credential& credential);

  std::shared_ptr<const v1::ClusterView> view() const;
  v1::Settings settings() const { return view()->settings().settings(); }
  // Ignores a view that is no newer, or of another cluster.
  void accept(const v1::ClusterView& view);

  std::shared_ptr<const Contacts> others() const;
  std::optional<Contact> contact(std::string_view name) const;
  // Resolves a coordinator's address again, for new connections.
  void redial(const std::string& name);
  // Breaks off every call to another coordinator, now and from now on.
  void close();

 private:
  void store(const char* file, std::string_view content) const;
  // Keeps the connections to those that `keep` names.
  void connect(const std::function<bool(const Contact&)>& keep);

  const std::filesystem::path directory_;
  std::vector<std::function<void()>> notices_;

  std::mutex changing_;  // Held while a change is stored, which readers need not wait for.
  mutable std::mutex mutex_;
  v1::NodeIdentity identity_;
  security::Credential credential_;
  std::optional<security::CertificateFacts> certificate_;
  std::shared_ptr<const v1::ClusterView> view_;
  std::shared_ptr<const Contacts> others_;
  bool closed_ = false;
};

}  // namespace troupe::actors
