#pragma once

#include <memory>

#include "actors/api/admin.hpp"

namespace grpc {
class Service;
}

namespace troupe::actors {

enum class Callers {
  admins,        // Those with an admin's certificate.
  this_process,  // The server has no port, so whoever reaches it is trusted.
};

// The admin API over gRPC. `admin` must outlive it.
std::shared_ptr<grpc::Service> make_grpc_service(Admin& admin, Callers callers);

}  // namespace troupe::actors
