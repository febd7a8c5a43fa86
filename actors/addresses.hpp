// Where each entity lives.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/entity/address.hpp"

namespace troupe::actors {

using entity::Address;

// On a coordinator.
inline Address catalog_address() { return {"catalog", "runs"}; }
inline Address run_address(std::string_view run) { return {"run", run}; }
inline Address scheduler_address() { return {"scheduler", "jobs"}; }
inline Address peer_address(std::string_view node) { return {"peer", node}; }
inline Address credential_address(std::string_view node) { return {"credential", node}; }
inline Address cluster_address() { return {"cluster", "self"}; }
inline Address tokens_address() { return {"tokens", "join"}; }
inline Address blob_index_address() { return {"blobs", "index"}; }

// Concurrency groups belong to a repository.
inline Address group_address(std::string_view repository, std::string_view name) {
  return {"group", std::string(repository) + ':' + std::string(name)};
}

// A job that is run again is a new entity.
inline Address job_address(std::string_view run, uint32_t run_attempt, std::string_view job) {
  return {"job", std::string(run) + '/' + std::to_string(run_attempt) + '/' + std::string(job)};
}

// On a worker.
inline Address link_address() { return {"link", "cluster"}; }
inline Address scaler_address() { return {"scaler", "process"}; }
inline Address agent_address(uint64_t offer) { return {"agent", std::to_string(offer)}; }
inline Address attempt_address(uint64_t offer) { return {"attempt", std::to_string(offer)}; }

// The keeper's name for the sandbox of an offer's agent.
inline std::string sandbox_name(uint64_t offer) { return std::to_string(offer); }

// The blob of the log of an offer's attempt. Its name says which node may write it.
inline std::string log_blob(uint64_t offer, std::string_view node) {
  return std::to_string(offer) + '@' + std::string(node);
}

// Offers and rounds of a new incarnation start here, past any that a worker may have seen of an earlier one.
inline uint64_t first_number_of(uint64_t incarnation) { return (incarnation - 1) << 28; }

}  // namespace troupe::actors
