// Atomic turns, what waits for the disk, and the life of an entity.
#include <doctest/doctest.h>

#include "probe.hpp"
#include "runtime/entity/inspection.hpp"

namespace troupe::probe {
namespace {

using namespace std::chrono_literals;
using Code = entity::Refusal::Code;

constexpr entity::Table<Note> kNotes{"notes"};

void ignore_note(const Note& /*note*/, State& /*state*/, Turn& /*turn*/) {}

// Passes a note on from probe 0 to probe 9, which asks for an effect and transmits.
void relay(const Note& heard, State& /*state*/, Turn& turn) {
  if (heard.number() < 9) return turn.send(at(std::to_string(heard.number() + 1)), note("hop", heard.number() + 1));
  turn.request(note("effect"), entity::Repeatable());
  turn.transmit(note("frame"));
}

TEST_CASE("a chain of ten turns costs one commit, and its messages never reach the disk") {
  Bench bench(relay);
  bench.machine.settle();
  REQUIRE(bench.tell("0", "hop"));
  CHECK(bench.machine.journal.commits == 1);
  CHECK(bench.machine.journal.puts['e'] == 10);
  CHECK(bench.machine.journal.puts['m'] == 0);
}

TEST_CASE("replies, effects and frames wait for the commit, and so does a reply that only looked") {
  Bench bench(relay);
  const auto reply = bench.ask("0", "hop");
  bench.take_all_turns();
  const auto look = bench.machine.ask({at("9"), entity::make_body(Look())});
  bench.take_all_turns();
  CHECK_FALSE((*reply || *look));
  CHECK(bench.machine.effects.size() + bench.machine.frames.size() == 0);

  bench.machine.settle();
  CHECK((reply->value() && look->value()));
  CHECK(bench.machine.effects.size() == 1);
  CHECK(bench.machine.frames.size() == 1);
}

TEST_CASE("a failed commit releases nothing, and the kernel takes nothing more") {
  Bench bench(relay);
  const auto reply = bench.ask("0", "hop");
  bench.take_all_turns();
  bench.machine.journal.fault = sim::MemoryJournal::Fault::lose_batch;
  CHECK_FALSE(bench.machine.advance());
  CHECK(reply->value().error().code == Code::unavailable);
  CHECK(bench.machine.effects.size() + bench.machine.frames.size() == 0);
  CHECK(bench.ask("0", "again")->value().error().code == Code::unavailable);
  CHECK_FALSE(bench.machine.kernel().active(at("0")));
}

TEST_CASE("across crashes at any moment, messages take effect exactly once and in order") {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    Bench bench(
        [](const Note& heard, State& /*state*/, Turn& turn) {
          if (turn.self() == at("sink")) return;
          turn.send(at("sink"), note(std::to_string(heard.number())));
          if (heard.number() < 49) turn.continue_with(note("", heard.number() + 1));
        },
        seed);
    const auto reply = bench.ask("source", "");
    while (!*reply || bench.machine.has_mail()) {
      bench.machine.take_turn();
      bench.world.now += entity::Duration(bench.world.pick(1500));
      bench.machine.advance();
      if (*reply && bench.world.chance(0.1)) bench.machine.restart();
    }
    Heard expected;
    for (int i = 0; i < 50; ++i) expected.push_back(std::to_string(i));
    REQUIRE(bench.heard("sink") == expected);
  }
}

TEST_CASE("rows read the same through this turn, uncommitted turns and the store") {
  for (uint64_t seed = 0; seed < 30; ++seed) {
    std::map<std::string, uint64_t> model;
    sim::World chance(seed);
    const auto key = [&] { return std::string(1, "ab\xff"[chance.pick(3)]) + std::to_string(chance.pick(10)); };
    Bench bench([&](const Note& /*note*/, State& /*state*/, Turn& turn) {
      for (int i = 0; i < 6; ++i) {
        const std::string changed = key();
        if (chance.chance(0.5)) {
          turn.put(kNotes, changed, note("", model[changed] = chance.random()));
        } else {
          model.erase(changed);
          turn.remove(kNotes, changed);
        }
      }
      const std::string from = key();
      const std::string prefix = from.substr(0, chance.pick(2));
      const size_t limit = 1 + chance.pick(6);
      auto expected = model.lower_bound(from);
      const auto rows = turn.scan(kNotes, prefix, from, limit);
      for (const auto& row : rows) {
        REQUIRE((expected != model.end() && row.key == expected->first && row.value.number() == expected->second));
        ++expected;
      }
      REQUIRE((rows.size() == limit || expected == model.end() || !expected->first.starts_with(prefix)));
      REQUIRE(turn.find(kNotes, from).has_value() == model.contains(from));
    });
    for (int turn = 0; turn < 100; ++turn) {
      bench.ask("a", "");
      chance.chance(0.3) ? bench.machine.settle() : bench.take_all_turns();
    }
  }
}

TEST_CASE("only a creation message creates, and an erased entity leaves nothing") {
  Bench bench([](const Note& heard, State& /*state*/, Turn& turn) {
    if (heard.text() == "erase") return turn.erase();
    turn.put(kNotes, heard.text(), heard);
    turn.set_timer("later", 1h, note("late"));
  });
  CHECK(bench.look("a").error().code == Code::not_found);
  CHECK(bench.machine.journal.count("e") == 0);
  REQUIRE(bench.tell("a", "one"));
  CHECK(bench.machine.journal.count("r") == 1);

  REQUIRE(bench.tell("a", "erase"));
  CHECK_FALSE(bench.machine.kernel().active(at("a")));
  for (const char* space : {"e", "r", "t"}) CHECK(bench.machine.journal.count(space) == 0);
  bench.machine.run_for(2h);
  CHECK(bench.look("a").error().code == Code::not_found);
}

TEST_CASE("an idle entity leaves memory and comes back as it was") {
  Bench bench(ignore_note);
  REQUIRE(bench.tell("a", "one"));
  CHECK(bench.machine.kernel().active(at("a")));
  bench.machine.run_for(1min);
  CHECK_FALSE(bench.machine.kernel().active(at("a")));
  CHECK(bench.heard("a") == Heard{"one"});
}

TEST_CASE("a request id gives its first reply again, across a restart, until its window ends") {
  Bench bench([](const Note& /*note*/, State& state, Turn& turn) { turn.reply(note("", state.heard_size())); });
  const auto number = [&] { return dynamic_cast<const Note&>(*bench.tell("a", "x", "id").value()).number(); };
  CHECK(number() == 1);
  bench.machine.restart();
  bench.machine.run_for(23h);
  REQUIRE(bench.tell("b", "sweeps"));
  CHECK(number() == 1);
  bench.machine.run_for(2h);
  REQUIRE(bench.tell("b", "sweeps"));
  CHECK(bench.machine.journal.count("q") + bench.machine.journal.count("x") == 0);
  CHECK(number() == 2);
}

TEST_CASE("a waiting request is answered by the next change, or when its patience ends") {
  Bench bench(ignore_note);
  REQUIRE(bench.tell("a", ""));
  const auto brief = bench.machine.ask({at("a"), entity::make_body(Look()), "", 1s});
  const auto patient = bench.machine.ask({at("a"), entity::make_body(Look()), "", 1h});
  bench.machine.run_for(900ms);
  CHECK_FALSE(*brief);
  bench.machine.run_for(1min);
  CHECK((*brief && !*patient));
  REQUIRE(bench.tell("a", "news"));
  CHECK(dynamic_cast<const State&>(*patient->value().value()).heard(0) == "news");
}

TEST_CASE("past its bounds the kernel refuses at intake, and takes requests again once it has caught up") {
  Bench bench(
      [](const Note& /*note*/, State& /*state*/, Turn& turn) { turn.put(kNotes, "", note(std::string(600, 'x'))); }, 1,
      {.deliveries = 2, .uncommitted_bytes = 1000});
  bench.ask("a", "1");
  bench.ask("b", "2");
  CHECK(bench.ask("a", "mailboxes")->value().error().code == Code::busy);
  bench.take_all_turns();
  CHECK(bench.ask("a", "bytes")->value().error().code == Code::busy);
  bench.machine.settle();
  CHECK(bench.tell("a", "3"));
  CHECK(bench.heard("a") == Heard{"1", "3"});
}

TEST_CASE("large turns are split into batches under the cap, and one past the cap fails") {
  Bench bench([](const Note& heard, State& /*state*/, Turn& turn) {
    turn.put(kNotes, "", note(std::string(std::stoul(heard.text()) << 20, 'x')));
  });
  for (const char* id : {"a", "b", "c"}) bench.ask(id, "3");
  bench.take_all_turns();
  bench.machine.settle();
  CHECK(bench.machine.journal.commits == 3);
  CHECK(bench.tell("d", "4").error().message.contains("past the cap"));
}

TEST_CASE("an entity is shown with its timers and retries, and without its secrets") {
  Bench bench([](const Note& /*note*/, State& state, Turn& turn) {
    state.set_password("hunter2");
    turn.set_timer("later", 1h, note("late"));
    turn.request(note("effect"), entity::Repeatable{.attempts = 5});
  });
  REQUIRE(bench.tell("a", "visible"));
  bench.machine.kernel().finish_effect(bench.machine.effects.at(0), std::unexpected(entity::EffectError{"no luck"}));
  bench.machine.run_for(100ms);

  const auto portrait = entity::portray(bench.machine.kernel(), at("a")).value();
  CHECK(portrait.state_json == R"({"heard":["visible"]})");
  CHECK(portrait.timers.at(0).name() == "later");
  CHECK(portrait.effects.at(0).last_error() == "no luck");
  CHECK(entity::list_entities(bench.machine.journal, "probe/", "", 9) == std::vector{at("a")});
}

}  // namespace
}  // namespace troupe::probe
