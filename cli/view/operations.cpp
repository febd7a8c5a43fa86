#include "cli/view/operations.hpp"

#include <fmt/format.h>

#include "cli/view/text.hpp"
#include "cli/view/words.hpp"

namespace troupe::cli {
namespace {

Cell outcome_cell(v1::NodeOutcome outcome) {
  return {word_of(outcome), outcome == v1::NODE_OUTCOME_OK ? Colour::kGreen : Colour::kRed};
}

Cell token_state(const v1::Token& token) {
  if (token.revoked()) return {"revoked", Colour::kRed};
  return {token.claimed_by().empty() ? "unclaimed" : "claimed by " + token.claimed_by()};
}

Cell peer_state(const v1::Peer& peer) {
  std::string text = peer.connected() ? "connected" : "disconnected";
  if (peer.drained()) text += peer.running() > 0 ? ", draining" : ", drained";
  if (!peer.connected()) return {text, Colour::kRed};
  return {text, peer.drained() ? Colour::kYellow : Colour::kGreen};
}

std::string render_coordinators(const v1::ClusterStatus& status, const Palette& palette) {
  Table table({"COORDINATOR", "ADDRESS", "SEAT", "STATE", "APPLIED", "SYNCED", "MISSING BLOBS", "VERSION", "PROBLEM"});
  for (const v1::ClusterStatus::Coordinator& coordinator : status.coordinators()) {
    const auto figure = [&](uint64_t number) { return Cell{coordinator.reachable() ? std::to_string(number) : ""}; };
    table.add({{coordinator.name()},
               {coordinator.address()},
               {coordinator.seat()},
               coordinator.reachable() ? Cell{"reachable", Colour::kGreen} : Cell{"unreachable", Colour::kRed},
               figure(coordinator.applied()),
               figure(coordinator.synced()),
               figure(coordinator.missing_blobs()),
               {coordinator.version()},
               {coordinator.problem(), Colour::kRed}});
  }
  return table.render(palette);
}

std::string reload_details(const v1::ConfigReload& reload) {
  std::string lines;
  if (!reload.changed().empty()) lines += fmt::format("changed: {}\n", fmt::join(reload.changed(), ", "));
  if (!reload.needs_restart().empty()) {
    lines += fmt::format("needs a restart: {}\n", fmt::join(reload.needs_restart(), ", "));
  }
  for (const std::string& error : reload.errors()) lines += error + '\n';
  return lines.empty() && reload.outcome() == v1::NODE_OUTCOME_OK ? "nothing changed\n" : lines;
}

}  // namespace

std::string render_tokens(const v1::ListTokensResponse& list, Time now, const Palette& palette) {
  Table table({"ID", "ROLE", "EXPIRES IN", "STATE"});
  for (const v1::Token& token : list.tokens()) {
    table.add({{token.id()},
               {word_of(token.role())},
               {duration_text(time_of(token.expires_unix_ms()) - now)},
               token_state(token)});
  }
  return table.render(palette);
}

std::string render_peers(const v1::ListPeersResponse& list, const Palette& palette) {
  Table table({"NAME", "ROLE", "STATE", "JOBS", "VERSION", "LABELS"});
  for (const v1::Peer& peer : list.peers()) {
    table.add({{peer.name()},
               {word_of(peer.role()) + (peer.leader() ? ", leader" : "")},
               peer_state(peer),
               {fmt::format("{}/{}", peer.running(), peer.slots())},
               {peer.version()},
               {fmt::to_string(fmt::join(peer.labels(), ", "))}});
  }
  return table.render(palette);
}

std::string render_cluster(const v1::ClusterStatus& status, Time now, const Palette& palette) {
  Table title;
  title.add({{"Cluster " + status.id(), Colour::kBold},
             status.quorum() ? Cell{"has a quorum", Colour::kGreen}
                             : Cell{"has no quorum; what follows may be out of date", Colour::kRed}});

  Table facts;
  add_fact(facts, "Paused", status.paused());
  add_fact(facts, "Leader",
           status.leader().empty() ? "none" : fmt::format("{}, epoch {}", status.leader(), status.epoch()));
  add_fact(facts, "Answered by", status.answered_by());
  add_fact(facts, "Failures tolerated", std::to_string(status.tolerated_failures()));
  add_fact(facts, "Workers", fmt::format("{} of {} connected", status.connected_workers(), status.workers()));
  add_fact(facts, "Journal", fmt::format("{}, incarnation {}", word_of(status.journal()), status.incarnation()));
  add_fact(facts, "Versions", fmt::format("format {}, protocol {}", status.format(), status.protocol()));
  add_fact(facts, "Key generation", std::to_string(status.key_generation()));
  add_fact(facts, "Last backup", status.last_backup_unix_ms() == 0 ? "" : age_text(status.last_backup_unix_ms(), now));

  Table warnings;
  for (const std::string& warning : status.warnings()) warnings.add({{warning, Colour::kYellow}});
  return title.render(palette) + facts.render(palette) + "\n" + render_coordinators(status, palette) +
         section("Warnings", warnings.render(palette), palette);
}

std::string render_settings(std::span<const formats::ShownSetting> settings, const Palette& palette) {
  const auto shown = [](const std::string& value) { return value.empty() ? "''" : value; };
  Table table({"SETTING", "VALUE", "SOURCE"});
  for (const auto& [name, value, default_value, is_default] : settings) {
    table.add({{name},
               {shown(value), is_default ? Colour::kPlain : Colour::kBold},
               {is_default ? "default" : "set; the default is " + shown(default_value), Colour::kDim}});
  }
  return table.render(palette);
}

std::string render_reloads(const v1::ReloadConfigResponse& reloads, const Palette& palette) {
  std::string text;
  for (const v1::ConfigReload& reload : reloads.nodes()) {
    Table title;
    title.add({{reload.node(), Colour::kBold}, outcome_cell(reload.outcome())});
    text += title.render(palette) + printable_lines(reload_details(reload), "  ");
  }
  return text;
}

std::string render_collection(const v1::CollectLogsResponse& logs, const Palette& palette) {
  Table table({"NODE", "OUTCOME", "FILES", "ERROR"});
  for (const v1::NodeLogs& node : logs.nodes()) {
    table.add({{node.node()}, outcome_cell(node.outcome()), {std::to_string(node.files_size())}, {node.error()}});
  }
  return table.render(palette);
}

std::string render_secrets(std::span<const v1::ListSecretsResponse::Secret> secrets, Time now, const Palette& palette) {
  Table table({"NAME", "SCOPE", "UPDATED", "KEY"});
  for (const v1::ListSecretsResponse::Secret& secret : secrets) {
    table.add({{secret.name()},
               secret.scope().empty() ? Cell{"(cluster)", Colour::kDim} : Cell{secret.scope()},
               {age_text(secret.updated_unix_ms(), now)},
               {std::to_string(secret.key())}});
  }
  return table.render(palette);
}

}  // namespace troupe::cli
