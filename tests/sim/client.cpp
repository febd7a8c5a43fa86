#include "tests/sim/client.hpp"

namespace troupe::sim {

void Client::send(entity::Kernel::Request request, entity::Respond done) {
  if (broken_ids) request.id.clear();
  ++unanswered_;
  const auto errand = std::make_shared<Errand>(std::move(request), std::move(done));
  cluster_.world.after({}, [this, errand] { ask(errand); });
}

entity::Reply Client::call(entity::Kernel::Request request) {
  const auto reply = std::make_shared<std::optional<entity::Reply>>();
  const std::string what = "an answer from " + request.to.text();
  send(std::move(request), [reply](entity::Reply given) { *reply = std::move(given); });
  cluster_.run_until([&] { return reply->has_value(); }, 10min, what);
  return **reply;
}

void Client::ask(const std::shared_ptr<Errand>& errand) {
  if (errand->answered) return;
  World& world = cluster_.world;
  Quorum& quorum = cluster_.quorum();
  std::vector<Coordinator*> leaders;
  for (Coordinator& member : quorum.members) {
    if (member.leads()) leaders.push_back(&member);
  }
  world.after(leaders.empty() ? 100ms : errand->request.patience + 500ms, [this, errand] { ask(errand); });
  if (leaders.empty()) return;

  leaders[world.pick(leaders.size())]->ask(errand->request, [this, errand, &quorum](entity::Reply reply) {
    if (!reply && reply.error().code == entity::Refusal::Code::unavailable) return;
    if (errand->answered || quorum.replaced || cluster_.world.chance(cluster_.faults.lost_reply)) return;
    errand->answered = true;
    --unanswered_;
    if (errand->done) errand->done(std::move(reply));
  });
}

}  // namespace troupe::sim
