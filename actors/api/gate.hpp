#pragma once

#include <chrono>
#include <map>
#include <mutex>

#include "proto/node.pb.h"
#include "runtime/entity/body.hpp"
#include "runtime/security/authority.hpp"
#include "storage/store.hpp"

namespace troupe::actors {

// Decides who a caller is. The authority's signature is not enough: the certificate's key must be the one on record, so
// that revoking takes effect at once and a former coordinator can make nothing of the authority's key that it held.
// Safe to call from any thread.
class Gate {
 public:
  // `key_used` is told when a node first shows its renewed credential.
  Gate(const storage::Reader& store, std::function<void(const v1::KeyUsed&)> key_used)
      : store_(store), key_used_(std::move(key_used)) {}

  // A caller without a certificate is anonymous.
  std::expected<v1::Identity, entity::Refusal> admit(const std::optional<security::CertificateFacts>& certificate,
                                                     std::string source);
  // Whether one who was admitted still would be.
  std::expected<void, entity::Refusal> vet(const v1::Identity& caller) const;

  // An anonymous caller is turned away for a while after too many failures from its address.
  void count_failure(const std::string& source);

 private:
  using Instant = std::chrono::steady_clock::time_point;

  std::expected<void, entity::Refusal> vet_node(const v1::Identity& caller) const;
  bool has_failed_too_often(const std::string& source);

  const storage::Reader& store_;
  const std::function<void(const v1::KeyUsed&)> key_used_;
  std::mutex mutex_;
  std::map<std::string, Instant> forgiven_at_;  // By source.
};

}  // namespace troupe::actors
