// Every kind of entity, and the role that holds it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "actors/vault/vault.hpp"
#include "runtime/entity/entity.hpp"

namespace troupe::actors {

using entity::Declare;
using entity::Entity;
using entity::Kind;
using entity::ordered;
using entity::Refusal;
using entity::Table;
using entity::Turn;

Kind catalog_kind();
Kind run_kind();
Kind job_kind();
Kind group_kind();
Kind scheduler_kind();
Kind peer_kind();
Kind credential_kind();
Kind cluster_kind();
Kind tokens_kind();
Kind blob_index_kind();
inline std::vector<Kind> coordinator_kinds() {
  return {catalog_kind(),    run_kind(),     job_kind(),    group_kind(),      scheduler_kind(), peer_kind(),
          credential_kind(), cluster_kind(), tokens_kind(), blob_index_kind(), vault_kind()};
}

Kind link_kind();
Kind scaler_kind();
Kind agent_kind();
Kind attempt_kind();

inline std::vector<Kind> worker_kinds() { return {link_kind(), scaler_kind(), agent_kind(), attempt_kind()}; }

// Why an operation failed, when an operator has dropped one of its messages.
inline std::string dropped_reason(const v1::MessageDropped& dropped) {
  return "an operator dropped the dead letter " + dropped.letter().type() + " to " + dropped.letter().to() + " (" +
         dropped.letter().error() + ")";
}

// The dropped message, if it is an M.
template <class M>
std::optional<M> dropped_as(const v1::MessageDropped& dropped) {
  if (dropped.letter().type() != M::descriptor()->full_name()) return std::nullopt;
  return entity::parse_stored<M>(dropped.message());
}

}  // namespace troupe::actors
