#pragma once

#include <spdlog/spdlog.h>

#include <functional>
#include <string>
#include <vector>

#include "runtime/entity/entity.hpp"
#include "tests/sim/machine.hpp"
#include "tests/unit/kernel/probe.pb.h"

namespace troupe::probe {

using entity::Address;
using entity::Turn;
using Heard = std::vector<std::string>;

// What a probe does with a note, after it has written the text down.
using Script = std::function<void(const Note&, State&, Turn&)>;

class Probe : public entity::Entity<State> {
 public:
  explicit Probe(Script script) : script_(std::move(script)) {}

  void on(const Note& note, Turn& turn) {
    if (!note.text().empty()) state_.add_heard(note.text());
    script_(note, state_, turn);
  }
  void on(const Look& /*look*/, Turn& turn) {
    if (!state_.heard().empty() || !turn.wait_for_change()) turn.reply(state_);
  }
  void on(const v1::EffectFailed& failed, Turn& /*turn*/) { state_.add_heard("failed: " + failed.error()); }
  void on(const v1::MessageDropped& /*dropped*/, Turn& /*turn*/) { state_.add_heard("dropped"); }

 private:
  Script script_;
};

inline std::vector<entity::Kind> probe_kinds(const Script& script) {
  spdlog::set_level(spdlog::level::off);
  return {
      entity::Declare<Probe>("probe", script).created_by<Note>().handles<Look, v1::EffectFailed, v1::MessageDropped>()};
}

inline Address at(std::string_view id) { return {"probe", id}; }

inline Note note(const std::string& text, uint64_t number = 0) {
  Note made;
  made.set_text(text);
  made.set_number(number);
  return made;
}

// One simulated machine of probes.
struct Bench {
  explicit Bench(const Script& script, uint64_t seed = 1, entity::KernelLimits limits = {})
      : world(seed), machine(world, [script] { return probe_kinds(script); }, limits) {}

  sim::Machine::Pending ask(std::string_view id, const std::string& text, const std::string& request_id = "") {
    return machine.ask({at(id), entity::make_body(note(text)), request_id});
  }

  entity::Reply tell(std::string_view id, const std::string& text, const std::string& request_id = "") {
    const auto pending = ask(id, text, request_id);
    machine.settle();
    return pending->value();
  }

  std::expected<State, entity::Refusal> look(std::string_view id) {
    const auto pending = machine.ask({at(id), entity::make_body(Look())});
    machine.settle();
    if (!pending->value()) return std::unexpected(pending->value().error());
    return dynamic_cast<const State&>(*pending->value().value());
  }

  Heard heard(std::string_view id) {
    const State state = look(id).value_or(State());
    return {state.heard().begin(), state.heard().end()};
  }

  void take_all_turns() {
    while (machine.take_turn()) {
    }
  }

  sim::World world;
  sim::Machine machine;
};

}  // namespace troupe::probe
