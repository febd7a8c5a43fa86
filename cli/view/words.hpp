// The states of a cluster as lower-case words, such as "not-found". One from a newer release is "unknown".
#pragma once

#include <string>

#include "proto/operations.pb.h"

namespace troupe::cli {

std::string word_of(v1::Role role);
std::string word_of(v1::NodeOutcome outcome);
std::string word_of(v1::RemovePeerResponse::Outcome outcome);
std::string word_of(v1::ClusterStatus::Journal journal);

}  // namespace troupe::cli
