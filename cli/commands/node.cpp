// node: what is settled before a node starts.

#include "cli/node/node.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/hidden_input.hpp"
#include "formats/text.hpp"

namespace troupe::cli {

Exit start_node(NodeOptions options, const std::optional<std::string>& join) {
  if (join) {
    const Result<std::string> token = *join == "-" ? read_hidden_line("Join token: ") : *join;
    if (!token) return report(token.error());
    options.join = formats::trimmed(*token);
    // A node that has joined needs no token, but a new one without any would found a cluster of its own.
    const bool is_new = !exists(options.data_dir) || is_empty(options.data_dir);
    if (options.join.empty() && is_new) {
      return report({Exit::kUsage, "the token for --join is empty; `troupe token create` makes one"});
    }
  }
  return static_cast<Exit>(run_node(options));
}

}  // namespace troupe::cli
