// token: who may join the cluster.

#include <fmt/core.h>

#include "cli/commands/answer.hpp"
#include "cli/view/operations.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {

Exit create_token(const GlobalOptions& global, const TokenOptions& options) {
  v1::CreateTokenRequest request;
  request.set_role(options.role == "coordinator" ? v1::ROLE_COORDINATOR : v1::ROLE_WORKER);
  request.set_lifetime_ms(options.lifetime_ms);
  const auto token = ask_cluster<v1::Token>(global, request);
  if (!token) return report(token.error());

  Json::Object object = json_of(*token).as_object();
  object.set("token", token->text());
  return print_answer(global, object, printable(token->text()) + '\n');
}

Exit list_tokens(const GlobalOptions& global) {
  const auto list = ask_cluster<v1::ListTokensResponse>(global, v1::ListTokensRequest());
  if (!list) return report(list.error());
  return print_answer(global, json_object({{"tokens", json_array(list->tokens())}}),
                      render_tokens(*list, wall_time(), Console().out_palette()));
}

Exit revoke_token(const GlobalOptions& global, const std::string& id) {
  v1::RevokeTokenRequest request;
  request.set_id(id);
  const auto token = ask_cluster<v1::Token>(global, request);
  if (!token) return report(token.error());

  std::string text = fmt::format("Token {} is revoked.\n", printable(token->id()));
  if (!token->claimed_by().empty()) {
    text += fmt::format("{} has already joined with it; `troupe peer revoke` shuts a node out.\n",
                        printable(token->claimed_by()));
  }
  return print_answer(global, json_of(*token), text);
}

}  // namespace troupe::cli
