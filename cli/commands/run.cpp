// run: a workflow on a node that lives in this process.

#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "cli/commands/commands.hpp"
#include "cli/follow/conclusion.hpp"
#include "cli/follow/follower.hpp"
#include "cli/node/node.hpp"
#include "cli/signals.hpp"
#include "cli/submission.hpp"
#include "formats/text.hpp"

namespace troupe::cli {
namespace {

Result<EmbeddedOptions> embedded_options(const RunOptions& options) {
  if (options.check) return fail(Exit::kUsage, "run --check is not available yet; `troupe check` validates a file");
  if (options.backend != "process") {
    return fail(Exit::kUsage, fmt::format("the backend {} is not available; the only one is 'process'",
                                          formats::in_quotes(options.backend)));
  }

  EmbeddedOptions embedded{.slots = options.slots};
  for (const std::string& name : options.secrets) {
    // What follows an equals sign is a secret, and is not repeated.
    if (name.contains('='))
      return fail(Exit::kUsage, "--secret takes the name of an environment variable, not a value");
    const char* value = std::getenv(name.c_str());
    if (value == nullptr) return fail(Exit::kUsage, fmt::format("--secret {}: that variable is not set", name));
    embedded.secrets.emplace_back(name, value);
  }
  return embedded;
}

Exit see_through(Client& client, const std::string& run, const Interrupts& interrupts, bool json) {
  Console console;
  Follower follower(
      client, console,
      {.run = run, .logs = json ? LogFormat::kJson : LogFormat::kProgress, .progress = true, .every_attempt = true});
  bool heard = true;
  for (int acknowledged = 0; !follower.finished();) {
    if (const int count = interrupts.count(); count > acknowledged) {
      acknowledged = count;
      const char* notice = count == 1 ? "Cancelling. Press Ctrl-C again to stop at once." : "Stopping at once.";
      console.err(console.err_palette().paint(Colour::kYellow, notice) + "\n");
      console.flush();
    }
    if (const Result<> advanced = follower.advance(); !advanced) return report(advanced.error(), console);
    // A reader that leaves, as `head` does, cancels the run, so that `always()` steps still get their turn.
    if (!console.out_works() && std::exchange(heard, false)) {
      if (const auto cancelled = client.cancel_run(run, false); !cancelled) return report(cancelled.error(), console);
    }
  }
  return conclude(client, console, follower.board().run(), follower.board().ended(), {.json = json});
}

}  // namespace

Exit run_here(const GlobalOptions& global, const RunOptions& options) {
  const Result<EmbeddedOptions> embedded = embedded_options(options);
  if (!embedded) return report(embedded.error());
  Result<Submission> submission = prepare_submission(options.workflow);
  if (!submission) return report(submission.error());

  const HeldSignals held;
  const auto node = EmbeddedNode::start(*embedded);
  if (!node) return report({Exit::kFailed, node.error()});
  Client client((*node)->channel());
  const Result<std::string> run = send_submission(client, std::move(*submission));
  if (!run) return report(run.error());

  // The cancel has a thread of its own, since this one may be stuck writing to a pager.
  const Interrupts interrupts(held, [&](bool force) {
    const auto cancelled = Client((*node)->channel()).cancel_run(*run, force);
    if (!cancelled) report(cancelled.error());
  });
  return see_through(client, *run, interrupts, global.json);
}

}  // namespace troupe::cli
