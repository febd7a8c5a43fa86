#pragma once

#include <unordered_map>

#include "proto/node.pb.h"
#include "runtime/entity/body.hpp"
#include "runtime/entity/thread_pool.hpp"

namespace troupe::actors {

using entity::make_body;
using entity::refusal;
using entity::Reply;
using entity::reply_as;
using entity::Respond;

// For each type of request: who may make it, where it is answered, and by what. It is filled before it is used.
class Desk {
 public:
  enum class For { anyone, nodes, coordinators, admins };
  enum class At { here, leader, leader_or_here };

  struct Service {
    For whom;
    At place;
    std::function<void(const entity::Body&, const v1::Identity&, Respond)> serve;
  };

  // `serve` takes (const Request&, const v1::Identity&, Respond), and must not block. The request lives until the
  // response.
  template <class Request, class Serve>
  void add(For whom, At place, Serve serve) {
    services_[Request::descriptor()] = {
        whom, place,
        [serve = std::move(serve)](const entity::Body& request, const v1::Identity& caller, Respond respond) {
          serve(static_cast<const Request&>(*request), caller,
                Respond([request, respond = std::move(respond)](Reply reply) { respond(std::move(reply)); }));
        }};
  }

  // `serve` takes (const Request&, const v1::Identity&) and returns a Reply. It gets a thread of its own.
  template <class Request, class Serve>
  void add_blocking(For whom, At place, Serve serve) {
    add<Request>(whom, place, [this, serve](const Request& request, const v1::Identity& caller, Respond respond) {
      in_background([serve, &request, caller, respond = std::move(respond)] {
        respond(guarded([&]() -> Reply { return serve(request, caller); }));
      });
    });
  }

  // Refuses a request of an unknown type, or one that is not for this caller.
  std::expected<const Service*, entity::Refusal> find(const entity::Message& request, const v1::Identity& caller) const;
  static std::expected<void, entity::Refusal> check(For whom, const v1::Identity& caller);

  void in_background(std::function<void()> work) { background_.run(std::move(work)); }
  // Waits for that work.
  void drain() { background_.drain(); }
  // An exception becomes a refusal.
  template <class Work>
  static auto guarded(Work work) -> decltype(work()) try {
    return work();
  } catch (const std::exception& error) {
    return refusal(entity::Refusal::Code::internal, error.what());
  }

 private:
  std::unordered_map<const google::protobuf::Descriptor*, Service> services_;
  entity::ThreadPool background_;
};

}  // namespace troupe::actors
