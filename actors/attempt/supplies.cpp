#include "actors/attempt/supplies.hpp"

#include <spdlog/spdlog.h>

#include "actors/addresses.hpp"

namespace troupe::actors {
namespace {

using namespace std::chrono_literals;
using entity::EffectError;
using entity::EffectResult;
using entity::Refusal;

}  // namespace

template <class Attempt>
auto Supplies::persist(const char* action, Attempt attempt) -> EffectResult<typename decltype(attempt())::value_type> {
  for (auto pause = 25ms;; pause = std::min(pause * 2, 1000ms)) {
    auto result = attempt();
    const Refusal::Code code = result ? Refusal::Code::busy : result.error().code;
    // A credential that is rejected heals, or else the node stops.
    const bool may_pass =
        code == Refusal::Code::busy || code == Refusal::Code::unavailable || code == Refusal::Code::denied;
    if (result || !may_pass) {
      if (result) return *std::move(result);
      return std::unexpected(EffectError{fmt::format("cannot {}: {}", action, result.error().message), true});
    }
    if (pause == 800ms) spdlog::warn("waiting to {}: {}", action, result.error().message);
    std::unique_lock lock(mutex_);
    if (closing_.wait_for(lock, pause, [this] { return closed_; })) {
      return std::unexpected(EffectError{"the node is stopping"});
    }
  }
}

Reply Supplies::ask(const entity::Body& request) const {
  if (parts_.ask_own_coordinator) return parts_.ask_own_coordinator(request);
  Reply reply = refusal(Refusal::Code::unavailable, "no coordinator is known");
  const auto others = parts_.membership.others();
  for (const Membership::Contact& contact : *others) {
    reply = contact.control->call(*request, 5s);
    if (reply || reply.error().code != Refusal::Code::unavailable) break;
  }
  return reply;
}

EffectResult<Variables> Supplies::secrets(const v1::CreateAttempt& order) {
  if (parts_.secrets || !order.assignment().body().has_secrets()) return parts_.secrets.value_or(Variables());
  v1::FetchSecrets request;
  request.set_offer(order.offer());
  const auto fetched = persist("fetch a job's secrets", [&] { return reply_as<v1::Secrets>(ask(make_body(request))); });
  if (!fetched) return std::unexpected(fetched.error());
  Variables secrets;
  for (const auto& secret : fetched->secrets()) secrets.emplace_back(secret.name(), secret.value());
  return secrets;
}

EffectResult<void> Supplies::fetch_snapshot(const std::string& name) {
  const auto fetched = persist("fetch the work tree", [&] { return parts_.blobs.fetch(name); });
  if (!fetched) return std::unexpected(fetched.error());
  return {};
}

EffectResult<std::string> Supplies::store_log(uint64_t offer, const std::filesystem::path& spool) {
  const std::string name = log_blob(offer, parts_.membership.name());
  return persist("store a job's log", [&]() -> Blobs::Result<std::string> {
    if (auto stored = parts_.blobs.replicate(name, spool); !stored) return std::unexpected(stored.error());
    return name;
  });
}

void Supplies::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  closing_.notify_all();
}

}  // namespace troupe::actors
