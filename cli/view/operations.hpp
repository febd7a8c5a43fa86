// What the commands that run a cluster print without `--json`.
#pragma once

#include <span>
#include <string>

#include "cli/view/status.hpp"
#include "cli/view/style.hpp"
#include "formats/settings/settings.hpp"
#include "proto/operations.pb.h"

namespace troupe::cli {

std::string render_tokens(const v1::ListTokensResponse& list, Time now, const Palette& palette);

std::string render_peers(const v1::ListPeersResponse& list, const Palette& palette);

std::string render_cluster(const v1::ClusterStatus& status, Time now, const Palette& palette);

std::string render_settings(std::span<const formats::ShownSetting> settings, const Palette& palette);

std::string render_reloads(const v1::ReloadConfigResponse& reloads, const Palette& palette);

std::string render_collection(const v1::CollectLogsResponse& logs, const Palette& palette);

std::string render_secrets(std::span<const v1::ListSecretsResponse::Secret> secrets, Time now, const Palette& palette);

}  // namespace troupe::cli
