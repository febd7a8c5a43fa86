// How a data directory comes to hold a node. Each of these throws, with a message for the operator, if it cannot.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "actors/node/membership.hpp"
#include "storage/rocks_store.hpp"

namespace troupe::cli {

inline constexpr std::string_view kNameRule = "--name takes up to 63 letters, digits, dots, dashes and underscores";

// Gives a new node its name and keys, which are stored before anything is claimed with them. Without a `name` it takes
// the host's. A node that has joined keeps its name, and one that has tried to never founds a cluster by accident.
void establish_identity(actors::Membership& membership, const std::filesystem::path& directory, const std::string& name,
                        bool may_found);

// Founds a cluster of which this node is the only coordinator.
void found(actors::Membership& membership, const std::filesystem::path& directory);

// A coordinator's store. One of an earlier incarnation than the node has since joined is discarded.
std::unique_ptr<storage::DiskStore> open_cluster_store(actors::Membership& membership,
                                                       const std::filesystem::path& directory);

}  // namespace troupe::cli
