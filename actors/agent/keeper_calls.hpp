#pragma once

#include <string>

#include "proto/worker.pb.h"
#include "runtime/entity/effect.hpp"
#include "runtime/keeper/client.hpp"

namespace troupe::actors {

using entity::EffectCall;
using entity::EffectError;
using entity::EffectResult;

// Makes a request about one sandbox. Every error of the keeper's but NOT_STARTED becomes the effect's.
EffectResult<v1::KeeperReply> call_keeper(keeper::Client& keeper, const v1::Sandbox& sandbox,
                                          v1::KeeperRequest request);

// OpenSandbox and RemoveSandbox.
void add_agent_effects(entity::Effects& effects, keeper::Client& keeper);

}  // namespace troupe::actors
