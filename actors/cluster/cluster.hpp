// Reading the cluster entity's state.
#pragma once

#include <algorithm>
#include <string_view>

#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/cluster.pb.h"

namespace troupe::actors {

using Members = google::protobuf::RepeatedPtrField<v1::Member>;

inline v1::ClusterState cluster_in(const Turn& turn) { return turn.peek<v1::ClusterState>(cluster_address()).value(); }
inline v1::Settings settings_in(const Turn& turn) { return cluster_in(turn).settings().settings(); }

inline const v1::Member* find_member(const Members& members, std::string_view name) {
  const auto member = std::ranges::find(members, name, &v1::Member::name);
  return member == members.end() ? nullptr : &*member;
}

inline v1::EtcdSetup wanted_setup(const v1::ClusterState& cluster) {
  v1::EtcdSetup setup;
  setup.set_trusted_generation(cluster.trusted_generation());
  setup.set_election_timeout_ms(cluster.settings().settings().election_timeout_ms());
  return setup;
}

inline bool votes(const v1::Member& member) { return member.seat() == v1::Member::VOTER; }
// A learner is promoted to make the number of voters odd.
inline bool is_growing(const Members& members) {
  const auto joins = [](const v1::Member& member) { return member.seat() == v1::Member::JOINING && !member.leaving(); };
  const auto voters = std::ranges::count_if(members, votes);
  return std::ranges::any_of(members, joins) || (voters % 2 == 0 && voters < members.size());
}

// Those of the API.
inline std::vector<std::string> addresses_of(const Members& members) {
  std::vector<std::string> addresses;
  for (const v1::Member& member : members) {
    if (!member.addresses().api().empty()) addresses.push_back(member.addresses().api());
  }
  return addresses;
}

inline size_t majority_of(size_t voters) { return voters / 2 + 1; }

}  // namespace troupe::actors
