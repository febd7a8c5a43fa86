// secret: the cluster's vault.

#include <fmt/core.h>

#include "cli/commands/answer.hpp"
#include "cli/hidden_input.hpp"
#include "cli/view/operations.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

template <typename Request>
Exit change_secret(const GlobalOptions& global, const SecretOptions& secret, Request request, const char* outcome) {
  request.set_name(secret.name);
  request.set_scope(secret.scope);
  if (const auto done = ask_cluster<v1::Empty>(global, request); !done) return report(done.error());
  const std::string place = secret.scope.empty() ? "the whole cluster" : printable(secret.scope);
  return print_answer(global, json_object({{"name", secret.name}, {"scope", secret.scope}, {"outcome", outcome}}),
                      fmt::format("Secret {} is {} for {}.\n", printable(secret.name), outcome, place));
}

}  // namespace

Exit set_secret(const GlobalOptions& global, const SecretOptions& options) {
  // What follows an equals sign is a secret, and is not repeated.
  if (options.name.contains('='))
    return report({Exit::kUsage, "give only the name; the value is read from standard input"});
  Result<std::string> value = read_hidden_value(fmt::format("Value of {}: ", printable(options.name)));
  if (!value) return report(value.error());
  v1::SetSecretRequest request;
  request.set_value(std::move(*value));
  return change_secret(global, options, std::move(request), "set");
}

Exit delete_secret(const GlobalOptions& global, const SecretOptions& options) {
  return change_secret(global, options, v1::DeleteSecretRequest(), "deleted");
}

Exit list_secrets(const GlobalOptions& global) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());

  std::vector<v1::ListSecretsResponse::Secret> secrets;
  v1::ListSecretsRequest request;
  do {
    const auto page = client->call<v1::ListSecretsResponse>(request);
    if (!page) return report(page.error());
    secrets.insert(secrets.end(), page->secrets().begin(), page->secrets().end());
    request.set_page_token(page->next_page_token());
  } while (!request.page_token().empty());

  return print_answer(global, json_object({{"secrets", json_array(secrets)}}),
                      render_secrets(secrets, wall_time(), Console().out_palette()));
}

Exit rotate_keys(const GlobalOptions& global, bool all) {
  v1::RotateKeysRequest request;
  request.set_request_id(new_request_id());
  request.set_all(all);
  const auto rotated = ask_cluster<v1::RotateKeysResponse>(global, request);
  if (!rotated) return report(rotated.error());
  return print_answer(global, json_object({{"vault_key", json_number(rotated->vault_key())}}),
                      fmt::format("Every secret is sealed under key {} now.{}\n", rotated->vault_key(),
                                  all ? " The root key and both authorities are new too." : ""));
}

}  // namespace troupe::cli
