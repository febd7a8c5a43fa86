// cluster: its leader, its quorum and its nodes' own logs.

#include <algorithm>

#include "cli/commands/answer.hpp"
#include "cli/log_bundle.hpp"
#include "cli/view/operations.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {

Exit show_cluster(const GlobalOptions& global) {
  const auto status = ask_cluster<v1::ClusterStatus>(global, v1::GetClusterRequest());
  if (!status) return report(status.error());
  return print_answer(global, json_of(*status), render_cluster(*status, wall_time(), Console().out_palette()),
                      status->quorum());
}

Exit hand_over(const GlobalOptions& global, const std::string& to) {
  v1::HandOverRequest request;
  request.set_to(to);
  const auto after = ask_cluster<v1::HandOverResponse>(global, request);
  if (!after) return report(after.error());
  return print_answer(global, json_object({{"leader", after->leader()}}), printable(after->leader()) + " leads now.\n");
}

Exit pause_cluster(const GlobalOptions& global, bool paused) {
  v1::PauseClusterRequest request;
  request.set_paused(paused);
  if (const auto done = ask_cluster<v1::Empty>(global, request); !done) return report(done.error());
  return print_answer(
      global, json_object({{"paused", paused}}),
      paused ? "The cluster is paused: it takes runs, and places no job.\n" : "The cluster places jobs again.\n");
}

Exit collect_logs(const GlobalOptions& global, const CollectOptions& options) {
  v1::CollectLogsRequest request;
  request.mutable_nodes()->Add(options.nodes.begin(), options.nodes.end());
  request.set_timeout_ms(options.timeout_ms);
  const auto logs = ask_cluster<v1::CollectLogsResponse>(global, request);
  if (!logs) return report(logs.error());
  if (const Result<> written = write_log_bundle(options.file, *logs); !written) return report(written.error());

  const auto is_ok = [](const v1::NodeLogs& node) { return node.outcome() == v1::NODE_OUTCOME_OK; };
  return print_answer(global, json_object({{"file", options.file}, {"nodes", json_array(logs->nodes())}}),
                      render_collection(*logs, Console().out_palette()), std::ranges::all_of(logs->nodes(), is_ok));
}

}  // namespace troupe::cli
