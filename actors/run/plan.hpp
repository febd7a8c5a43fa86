// From a submitted workflow to the pages that a run loads. Both halves do I/O, so neither is a handler.
#pragma once

#include <expected>

#include "proto/run.pb.h"
#include "runtime/entity/effect.hpp"
#include "storage/blob_store.hpp"

namespace troupe::actors {

// Checks a submission. The pages of a large workflow, after the first, go into a blob.
std::expected<v1::CreateRun, entity::Refusal> plan_run(const v1::SubmitRequest& request, storage::BlobStore& blobs);

// LoadPlanPage. `locate` gives the path of this node's copy of a blob.
using BlobLocator = std::function<std::expected<std::filesystem::path, entity::Refusal>(const std::string& name)>;
void add_run_effects(entity::Effects& effects, BlobLocator locate);

}  // namespace troupe::actors
