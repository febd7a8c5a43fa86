// Settings that gRPC 1.51 does not offer. The linker puts each `__wrap_` function in place of one that gRPC calls.

#include <grpc/grpc_security_constants.h>
#include <openssl/ssl.h>

extern "C" {

int __real__Z24grpc_get_tsi_tls_version16grpc_tls_version(grpc_tls_version version);
int __real_SSL_CTX_set_session_id_context(SSL_CTX* context, const unsigned char* id, unsigned int size);
int __real_BIO_new_bio_pair(BIO** first, size_t first_bytes, BIO** second, size_t second_bytes);

// A client's lowest and highest version both pass through here, so both are 1.3.
int __wrap__Z24grpc_get_tsi_tls_version16grpc_tls_version(grpc_tls_version /*asked*/) {
  return __real__Z24grpc_get_tsi_tls_version16grpc_tls_version(TLS1_3);
}

// Those of a server whose certificate can be replaced do not, but each of its contexts comes here.
int __wrap_SSL_CTX_set_session_id_context(SSL_CTX* context, const unsigned char* id, unsigned int size) {
  // No client resumes a session, and making its tickets would slow each handshake.
  if (SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) != 1 || SSL_CTX_set_num_tickets(context, 0) != 1) return 0;
  return __real_SSL_CTX_set_session_id_context(context, id, size);
}

// gRPC drops the part of a handshake that does not fit its first buffer. The 17 KiB of OpenSSL's default hold only
// about 25 endorsements.
int __wrap_BIO_new_bio_pair(BIO** first, size_t first_bytes, BIO** second, size_t second_bytes) {
  constexpr size_t kHandshakeBytes = 64 << 10;
  return __real_BIO_new_bio_pair(first, first_bytes == 0 ? kHandshakeBytes : first_bytes, second, second_bytes);
}
}
