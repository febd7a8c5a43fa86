#pragma once

#include <map>
#include <string>

#include "actors/addresses.hpp"
#include "proto/link.pb.h"
#include "runtime/entity/inspection.hpp"

namespace troupe::actors {

// The peers that are not forgotten, by name.
using Roster = std::map<std::string, v1::PeerState>;

inline Roster read_roster(const storage::Reader& store) {
  Roster roster;
  for (const Address& peer : entity::list_entities(store, peer_address("").text(), "", SIZE_MAX)) {
    auto state = entity::stored_state<v1::PeerState>(store, peer);
    if (state && state->standing() != v1::PeerState::FORGOTTEN) roster.emplace(peer.id(), *std::move(state));
  }
  return roster;
}

}  // namespace troupe::actors
