// Timers, effects and dead letters.
#include <doctest/doctest.h>

#include "probe.hpp"
#include "runtime/entity/crash_witness.hpp"

namespace troupe::probe {
namespace {

using namespace std::chrono_literals;
using Verdict = entity::Kernel::Verdict;

void keep_time(const Note& heard, State& /*state*/, Turn& turn) {
  if (heard.text() == "set") turn.set_timer("t", 10s, note("fired"));
  if (heard.text() == "cancel") turn.cancel_timer("t");
}

Script requesting(entity::EffectPolicy policy) {
  return [policy](const Note& heard, State& /*state*/, Turn& turn) {
    if (heard.text() == "go") turn.request(note("work"), policy);
  };
}

// Fails every try, and gives the seconds at which they came.
std::vector<int64_t> fail_tries(Bench& bench) {
  std::vector<int64_t> seconds;
  for (int second = 0; second < 60; ++second, bench.machine.run_for(1s)) {
    for (const auto& call : std::exchange(bench.machine.effects, {})) {
      seconds.push_back(second);
      bench.machine.kernel().finish_effect(call, std::unexpected(entity::EffectError{"no"}));
    }
  }
  return seconds;
}

// `a` and `b` pass their notes on to `sink`, which throws on "poison" while it is broken.
struct Poisoned : Bench {
  Poisoned()
      : Bench([this](const Note& heard, State& /*state*/, Turn& turn) {
          if (turn.self() != at("sink")) return turn.send(at("sink"), heard);
          if (heard.text() != "poison" || !broken) return;
          turn.send(at("witness"), note("trace"));
          throw std::runtime_error("a bug");
        }) {
    for (const char* text : {"before", "poison", "after"}) REQUIRE(tell("a", text));
    REQUIRE(tell("b", "other"));
  }

  void settle(Verdict verdict) {
    machine.kernel().settle(machine.kernel().dead_letters().at(0).letter.number(), verdict, [](const auto&) {});
    machine.settle();
  }

  bool broken = true;
};

TEST_CASE("a timer counts journal time, which stands still while the node is down") {
  Bench bench(keep_time);
  REQUIRE(bench.tell("a", "set"));
  bench.machine.run_for(6s);
  REQUIRE(bench.tell("b", "commits the time"));
  bench.world.now += 1h;
  bench.machine.restart();
  bench.machine.run_for(3s);
  CHECK(bench.heard("a") == Heard{"set"});
  bench.machine.run_for(2s);
  bench.machine.restart();
  bench.machine.run_for(1min);
  CHECK(bench.heard("a") == Heard{"set", "fired"});
}

TEST_CASE("a crash takes back at most ten seconds from a timer, however quiet the node was") {
  Bench bench([](const Note& heard, State& /*state*/, Turn& turn) {
    if (heard.text() == "set") turn.set_timer("t", 1h, note("fired"));
  });
  REQUIRE(bench.tell("a", "set"));
  bench.machine.run_for(59min);
  bench.machine.restart();
  bench.machine.run_for(71s);
  CHECK(bench.heard("a") == Heard{"set", "fired"});
}

TEST_CASE("a kernel without an operator drops its dead letters") {
  Bench bench(
      [](const Note& heard, State& /*state*/, Turn& turn) {
        if (turn.self() == at("sink")) throw std::runtime_error("a bug");
        turn.send(at("sink"), heard);
      },
      1, {.drops_dead_letters = true});
  REQUIRE(bench.tell("a", "poison"));
  CHECK(bench.heard("a") == Heard{"poison", "dropped"});
  CHECK(bench.machine.kernel().dead_letters().empty());
}

TEST_CASE("a timer that is cancelled while it waits in the mailbox never arrives") {
  Bench bench(keep_time);
  REQUIRE(bench.tell("a", "set"));
  bench.ask("a", "cancel");
  bench.world.now += 11s;
  bench.machine.advance();
  CHECK(bench.heard("a") == Heard{"set", "cancel"});
}

TEST_CASE("a repeatable effect runs again after a crash, under the same operation id") {
  Bench bench(requesting(entity::Repeatable()));
  REQUIRE(bench.tell("a", "go"));
  const entity::EffectCall first = bench.machine.effects.at(0);
  bench.machine.restart();
  bench.machine.settle();
  const entity::EffectCall second = bench.machine.effects.at(0);
  CHECK((!first.repeated && second.repeated && first.operation == second.operation));

  bench.machine.kernel().finish_effect(second, entity::make_body(note("result")));
  CHECK(bench.heard("a") == Heard{"go", "result"});
  bench.machine.restart();
  bench.machine.settle();
  CHECK(bench.machine.effects.empty());
}

TEST_CASE("an at-most-once effect fails after a crash and does not run again") {
  Bench bench(requesting(entity::AtMostOnce()));
  REQUIRE(bench.tell("a", "go"));
  bench.machine.restart();
  bench.machine.run_for(1min);
  CHECK(bench.machine.effects.empty());
  CHECK(bench.heard("a").at(1).contains("outcome is unknown"));
}

TEST_CASE("a failed effect backs off, up to its attempts or its deadline") {
  Bench bounded(requesting(entity::Repeatable{.attempts = 5, .longest_backoff = 5s, .jitter = 0}));
  REQUIRE(bounded.tell("a", "go"));
  CHECK(fail_tries(bounded) == std::vector<int64_t>{0, 1, 3, 7, 12});
  CHECK(bounded.heard("a") == Heard{"go", "failed: no"});

  Bench hurried(requesting(entity::Repeatable{.attempts = 99, .jitter = 0, .deadline = 5s}));
  REQUIRE(hurried.tell("a", "go"));
  CHECK(fail_tries(hurried) == std::vector<int64_t>{0, 1, 3});
}

TEST_CASE("a handler that throws leaves no trace, and its message holds back only its own sender") {
  Poisoned bench;
  for (int restarts = 0; restarts < 2; ++restarts, bench.machine.restart()) {
    CHECK(bench.heard("sink") == Heard{"before", "other"});
    CHECK(bench.heard("witness").empty());
    const auto parked = bench.machine.kernel().dead_letters();
    REQUIRE(parked.size() == 1);
    CHECK(parked[0].letter.error() == "a bug");
    CHECK(parked[0].messages.size() == 2);
  }
}

TEST_CASE("a retried dead letter goes first, or is parked again") {
  Poisoned bench;
  bench.settle(Verdict::retry);
  CHECK(bench.machine.kernel().dead_letters().at(0).messages.size() == 2);
  bench.broken = false;
  bench.settle(Verdict::retry);
  bench.machine.restart();
  CHECK(bench.heard("sink") == Heard{"before", "other", "poison", "after"});
  CHECK(bench.machine.kernel().dead_letters().empty());
}

TEST_CASE("a dropped dead letter is told to both ends, and lets the rest through") {
  Poisoned bench;
  bench.settle(Verdict::drop);
  bench.machine.restart();
  CHECK(bench.heard("sink") == Heard{"before", "other", "after", "dropped"});
  CHECK(bench.heard("a").back() == "dropped");
  CHECK(bench.machine.journal.count("m") + bench.machine.journal.count("d") == 0);
}

TEST_CASE("a client whose request throws is told, and nothing is parked") {
  Bench bench([](const Note& /*note*/, State& /*state*/, Turn& /*turn*/) { throw std::runtime_error("a bug"); });
  CHECK(bench.tell("a", "x").error().code == entity::Refusal::Code::internal);
  CHECK(bench.machine.kernel().dead_letters().empty());
  CHECK_FALSE(bench.look("a"));
}

TEST_CASE("the message that crashed the last process is parked unhandled") {
  Bench bench(keep_time);
  REQUIRE(bench.tell("a", "set"));
  bench.machine.restart(entity::CrashWitness::fingerprint(
      {.from = entity::timer_sender("t"), .to = at("a"), .body = entity::make_body(Note())}));
  bench.machine.run_for(1min);
  CHECK(bench.heard("a") == Heard{"set"});
  CHECK(bench.machine.kernel().dead_letters().at(0).letter.error().contains("crashed the node"));
}

}  // namespace
}  // namespace troupe::probe
