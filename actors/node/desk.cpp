#include "actors/node/desk.hpp"

namespace troupe::actors {

using entity::Refusal;

std::expected<const Desk::Service*, Refusal> Desk::find(const entity::Message& request,
                                                        const v1::Identity& caller) const {
  const auto found = services_.find(request.GetDescriptor());
  if (found == services_.end()) return refusal(Refusal::Code::invalid, request.GetTypeName() + " is not a request");
  if (auto allowed = check(found->second.whom, caller); !allowed) return std::unexpected(allowed.error());
  return &found->second;
}

std::expected<void, Refusal> Desk::check(For whom, const v1::Identity& caller) {
  const bool is_coordinator = caller.rank() == v1::Identity::COORDINATOR;
  if (whom == For::admins && caller.rank() != v1::Identity::ADMIN) {
    return refusal(Refusal::Code::denied, "this call needs an admin's certificate");
  }
  if (whom == For::coordinators && !is_coordinator) {
    return refusal(Refusal::Code::denied, "this call needs a coordinator's certificate");
  }
  if (whom == For::nodes && !is_coordinator && caller.rank() != v1::Identity::WORKER) {
    return refusal(Refusal::Code::denied, "this call needs a node's certificate");
  }
  return {};
}

}  // namespace troupe::actors
