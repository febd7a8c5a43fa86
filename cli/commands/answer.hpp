// How a command that makes one call and prints one result does both.
#pragma once

#include <string_view>

#include "cli/cluster.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/view/json.hpp"

namespace troupe::cli {

template <typename Response>
Result<Response> ask_cluster(const GlobalOptions& global, const google::protobuf::Message& request) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return std::unexpected(client.error());
  return client->call<Response>(request);
}

// Prints the object or the text, as the options ask. A result that is not `good` gives exit 1.
inline Exit print_answer(const GlobalOptions& global, const Json& object, std::string_view text, bool good = true) {
  const Exit printed = global.json ? print_result(json_line(object)) : print_result(text);
  return good ? printed : Exit::kFailed;
}

}  // namespace troupe::cli
