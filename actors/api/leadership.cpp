#include "actors/api/leadership.hpp"

#include <future>

namespace troupe::actors {

void Leadership::set_kernel(std::shared_ptr<entity::Kernel> kernel) {
  const std::scoped_lock lock(mutex_);
  kernel_.swap(kernel);
}

std::shared_ptr<entity::Kernel> Leadership::kernel() const {
  const std::scoped_lock lock(mutex_);
  return kernel_;
}

void Leadership::ask(entity::Kernel::Request request, entity::Respond respond) const {
  if (const auto leading = kernel()) return leading->ask(std::move(request), std::move(respond));
  respond(not_leading());
}

entity::Reply Leadership::await(entity::Kernel::Request request) const {
  return await_reply([&](entity::Respond respond) { ask(std::move(request), std::move(respond)); });
}

void Leadership::post(entity::Address to, entity::Body body) const {
  if (const auto leading = kernel()) leading->post(std::move(to), std::move(body));
}

entity::Reply await_reply(const std::function<void(entity::Respond)>& begin) {
  const auto promise = std::make_shared<std::promise<entity::Reply>>();
  begin([promise](entity::Reply reply) { promise->set_value(std::move(reply)); });
  return promise->get_future().get();
}

}  // namespace troupe::actors
