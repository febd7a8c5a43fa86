// gRPC has no setting for the lowest TLS version before its release 1.61. It passes both the lowest and the highest
// through one function, which the linker replaces with this one, so that both are 1.3.

#include <grpc/grpc_security_constants.h>

extern "C" int __real__Z24grpc_get_tsi_tls_version16grpc_tls_version(grpc_tls_version version);

extern "C" int __wrap__Z24grpc_get_tsi_tls_version16grpc_tls_version(grpc_tls_version /*asked*/) {
  return __real__Z24grpc_get_tsi_tls_version16grpc_tls_version(TLS1_3);
}
