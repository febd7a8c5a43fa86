#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "runtime/entity/turn.hpp"

namespace troupe::entity {

class AnyEntity {
 public:
  virtual ~AnyEntity() = default;
  virtual Message& state() = 0;
};

// The base of every entity. A subclass adds `void on(const M&, Turn&)` for each message M, and no data of its own:
// whatever is not in `state_` or in rows is gone at any moment.
template <std::derived_from<Message> State>
class Entity : public AnyEntity {
 public:
  State& state() final { return state_; }

 protected:
  State state_;
};

// What the kernel knows of one class of entities.
struct Kind {
  struct Handler {
    void (*call)(AnyEntity&, const Message&, Turn&);
    bool creates;
  };

  std::string name;
  std::function<std::unique_ptr<AnyEntity>()> make;
  std::unordered_map<const google::protobuf::Descriptor*, Handler> handlers;
};

// Declares a kind: `return Declare<Job>("job").created_by<v1::CreateJob>().handles<v1::CancelJob>();`
template <std::derived_from<AnyEntity> E>
class Declare {
 public:
  // The arguments go to E's constructor. They are settings, the same for every entity of the kind.
  template <class... Settings>
  explicit Declare(std::string_view name, const Settings&... settings)
      : kind_{std::string(name), [=] { return std::make_unique<E>(settings...); }, {}} {}

  // These messages create the entity if it is missing.
  template <class... Ms>
  Declare& created_by() {
    (add<Ms>(true), ...);
    return *this;
  }

  // These find a missing entity `not_found`.
  template <class... Ms>
  Declare& handles() {
    (add<Ms>(false), ...);
    return *this;
  }

  operator Kind() { return std::move(kind_); }

 private:
  template <class M>
  void add(bool creates) {
    const auto call = [](AnyEntity& entity, const Message& message, Turn& turn) {
      static_cast<E&>(entity).on(static_cast<const M&>(message), turn);
    };
    kind_.handlers[M::descriptor()] = {call, creates};
  }

  Kind kind_;
};

}  // namespace troupe::entity
