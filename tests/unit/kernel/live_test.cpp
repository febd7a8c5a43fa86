// The kernel on CAF, threads and RocksDB.
#include <doctest/doctest.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <future>

#include "probe.hpp"
#include "runtime/entity/crash_witness.hpp"
#include "runtime/entity/live_kernel.hpp"
#include "storage/rocks_store.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::probe {
namespace {

struct LiveNode {
  LiveNode(const std::filesystem::path& directory, const Script& script, entity::Effects effects = {})
      : store(storage::open_store(directory / "store", storage::Lifetime::durable).value()),
        live({journal, actors, probe_kinds(script), std::move(effects), nullptr, [](const auto&) { std::abort(); }}) {
    live.start();
  }

  entity::Reply call(std::string_view id, const entity::Body& body) {
    const auto reply = std::make_shared<std::promise<entity::Reply>>();
    live.kernel().ask({at(id), body, "", std::chrono::minutes(1)},
                      [reply](auto given) { reply->set_value(std::move(given)); });
    return reply->get_future().get();
  }

  std::unique_ptr<storage::Store> store;
  journal::LocalJournal journal{*store};
  entity::ActorSystem actors{4};
  entity::LiveKernel live;
};

TEST_CASE("on four threads and through restarts, every message and effect counts exactly once") {
  constexpr uint64_t kTokens = 2000;
  constexpr uint64_t kTotal = kTokens * (kTokens + 1) / 2;
  // Each token goes to a probe of its own, through an effect, and on to the total.
  const Script script = [](const Note& heard, State& state, Turn& turn) {
    if (turn.self() == at("source")) {
      turn.send(at(std::to_string(heard.number())), note("", heard.number()));
      if (heard.number() < kTokens) turn.continue_with(note("", heard.number() + 1));
    } else if (turn.self() == at("total")) {
      state.set_sum(state.sum() + heard.number());
      if (state.sum() >= kTotal) state.add_heard("complete");
    } else if (turn.sender() == at("source")) {
      turn.request(heard, entity::Repeatable());
    } else {
      turn.send(at("total"), heard);
      turn.erase();
    }
  };
  entity::Effects effects;
  effects.add<Note>([](const Note& token, const entity::EffectCall&) { return entity::EffectResult<Note>(token); });

  const storage::TemporaryDirectory directory("troupe-test-");
  REQUIRE(LiveNode(directory.path(), script, effects).call("total", entity::make_body(Note())));
  REQUIRE(LiveNode(directory.path(), script, effects).call("source", entity::make_body(note("", 1))));
  for (int restart = 0; restart < 5; ++restart) {
    REQUIRE(LiveNode(directory.path(), script, effects).call("total", entity::make_body(Note())));
  }
  const entity::Reply total = LiveNode(directory.path(), script, effects).call("total", entity::make_body(Look()));
  CHECK(dynamic_cast<const State&>(*total.value()).sum() == kTotal);
}

int signal_of_poisoned_node(const std::filesystem::path& directory) {
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    entity::CrashWitness::install(directory / "crashed-in");
    LiveNode node(directory, [](const Note& heard, State& /*state*/, Turn& turn) {
      if (heard.text() == "poison") std::raise(SIGSEGV);
      turn.send(at("victim"), note("poison"));
    });
    std::ignore = node.call("source", entity::make_body(Note()));
    ::pause();
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  return WTERMSIG(status);
}

TEST_CASE("a message that crashes the process is parked in the journal first, so the next leader is spared") {
  const storage::TemporaryDirectory directory("troupe-test-");
  CHECK(signal_of_poisoned_node(directory.path()) == SIGSEGV);
  CHECK(storage::read_file(directory.path() / "crashed-in").empty());
  LiveNode next(directory.path(), [](const Note& /*note*/, State& /*state*/, Turn& /*turn*/) { std::abort(); });
  REQUIRE(next.live.kernel().dead_letters().size() == 1);
  CHECK(next.live.kernel().dead_letters()[0].letter.error().contains("crashed the node"));
}

}  // namespace
}  // namespace troupe::probe
