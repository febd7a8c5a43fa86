#include "actors/agent/keeper_calls.hpp"

#include "formats/text.hpp"

namespace troupe::actors {
namespace {

EffectResult<v1::Sandbox> open_sandbox(keeper::Client& keeper, const v1::OpenSandbox& open) {
  v1::Sandbox sandbox;
  sandbox.set_name(open.name());
  v1::KeeperRequest request;
  request.mutable_open();
  const auto reply = call_keeper(keeper, sandbox, std::move(request));
  if (!reply) return std::unexpected(reply.error());

  const v1::SandboxPlace& place = reply->place();
  sandbox.set_keeper_instance(place.instance());
  sandbox.set_home(place.home());
  sandbox.set_work(place.work());
  sandbox.set_temp(place.temp());
  sandbox.set_files(place.files());
  sandbox.set_user(place.user());
  return sandbox;
}

EffectResult<v1::Done> remove_sandbox(keeper::Client& keeper, const v1::RemoveSandbox& remove) {
  v1::Sandbox sandbox;
  sandbox.set_name(remove.name());
  v1::KeeperRequest request;
  request.mutable_remove();
  if (const auto reply = call_keeper(keeper, sandbox, std::move(request)); !reply)
    return std::unexpected(reply.error());
  return v1::Done();
}

}  // namespace

EffectResult<v1::KeeperReply> call_keeper(keeper::Client& keeper, const v1::Sandbox& sandbox,
                                          v1::KeeperRequest request) {
  request.set_sandbox(sandbox.name());
  request.set_instance(sandbox.keeper_instance());
  auto reply = keeper.call(request);
  if (!reply) return std::unexpected(EffectError{formats::to_valid_utf8(reply.error())});
  if (!reply->has_error() || reply->error().code() == v1::KeeperError::NOT_STARTED) return *std::move(reply);

  if (reply->error().code() == v1::KeeperError::UNKNOWN) {
    return std::unexpected(EffectError{"its keeper crashed or the machine restarted, so its outcome is unknown", true});
  }
  return std::unexpected(EffectError{formats::to_valid_utf8(reply->error().message())});
}

void add_agent_effects(entity::Effects& effects, keeper::Client& keeper) {
  effects.add<v1::OpenSandbox>([&](const auto& open, const EffectCall&) { return open_sandbox(keeper, open); });
  effects.add<v1::RemoveSandbox>([&](const auto& remove, const EffectCall&) { return remove_sandbox(keeper, remove); });
}

}  // namespace troupe::actors
