#include "runtime/transport/pinning.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <vector>

#include "runtime/security/authority.hpp"
#include "runtime/security/openssl.hpp"

namespace troupe::transport {
namespace {

namespace openssl = security::openssl;
using Deadline = std::chrono::steady_clock::time_point;
using Progress = std::expected<void, std::string>;

constexpr std::chrono::seconds kPinningTimeout{3};

Progress await(BIO* connection, short events, Deadline deadline) {
  pollfd socket{.fd = static_cast<int>(BIO_get_fd(connection, nullptr)), .events = events};
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return std::unexpected("it does not answer");
    if (poll(&socket, 1, static_cast<int>(left.count())) > 0) return {};
  }
}

std::string first_openssl_error() {
  const unsigned long error = ERR_peek_error();
  if (ERR_SYSTEM_ERROR(error)) return std::system_category().message(ERR_GET_REASON(error));
  if (ERR_GET_LIB(error) == ERR_LIB_BIO) return "its address cannot be resolved";
  const char* reason = ERR_reason_error_string(error);
  return reason != nullptr ? reason : "it closed the connection";
}

Progress dial(BIO* connection, Deadline deadline) {
  BIO_set_nbio(connection, 1);
  while (BIO_do_connect(connection) != 1) {
    if (!BIO_should_retry(connection)) return std::unexpected(first_openssl_error());
    if (Progress ready = await(connection, POLLOUT, deadline); !ready) return ready;
  }
  return {};
}

// OpenSSL writes to memory, since its own writes to a closed socket would raise SIGPIPE. A handshake fits the socket's
// buffer, and one that was not sent shows as the lack of an answer.
Progress shake_hands(SSL* tls, Deadline deadline) {
  BIO* connection = SSL_get_rbio(tls);
  for (;;) {
    const int state = SSL_get_error(tls, SSL_connect(tls));
    const std::string output = openssl::contents(SSL_get_wbio(tls));
    BIO_reset(SSL_get_wbio(tls));
    send(static_cast<int>(BIO_get_fd(connection, nullptr)), output.data(), output.size(), MSG_NOSIGNAL);
    if (state == SSL_ERROR_NONE) return {};
    if (state != SSL_ERROR_WANT_READ) return std::unexpected("the TLS handshake failed: " + first_openssl_error());
    if (Progress ready = await(connection, POLLIN, deadline); !ready) return ready;
  }
}

// In PEM, and not verified.
std::expected<std::vector<std::string>, std::string> certificates_shown(const std::string& address) {
  ERR_clear_error();
  const openssl::ErrorScope errors;
  const Deadline deadline = std::chrono::steady_clock::now() + kPinningTimeout;
  openssl::Owned<BIO> connection(BIO_new_connect(address.c_str()));
  if (!connection || address.empty()) return std::unexpected("its address is not HOST:PORT");
  if (const Progress dialled = dial(connection.get(), deadline); !dialled) return std::unexpected(dialled.error());

  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(openssl::checked(SSL_CTX_new(TLS_client_method())),
                                                                  SSL_CTX_free);
  const std::unique_ptr<SSL, decltype(&SSL_free)> tls(openssl::checked(SSL_new(context.get())), SSL_free);
  SSL_set_min_proto_version(tls.get(), TLS1_3_VERSION);
  constexpr std::string_view kProtocols = "\2h2";
  SSL_set_alpn_protos(tls.get(), openssl::bytes_of(kProtocols), kProtocols.size());
  SSL_set0_rbio(tls.get(), connection.release());
  SSL_set0_wbio(tls.get(), openssl::checked(BIO_new(BIO_s_mem())));
  if (const Progress shaken = shake_hands(tls.get(), deadline); !shaken) return std::unexpected(shaken.error());

  const STACK_OF(X509)* chain = SSL_get_peer_cert_chain(tls.get());
  std::vector<std::string> shown(std::max(sk_X509_num(chain), 0));
  for (int i = 0; std::string & certificate : shown)
    certificate = openssl::write_certificate(sk_X509_value(chain, i++));
  return shown;
}

// The name is a stranger's text, on its way to a terminal.
std::string printable_name(const std::string& certificate) {
  std::string name = openssl::common_name(openssl::read_certificate(certificate).get());
  std::ranges::replace_if(name, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return name;
}

}  // namespace

// The server need not be believed: whoever sends it, only the true authority has this key and its signature.
std::expected<std::string, PinFailure> fetch_authority(const std::string& address, const std::string& fingerprint) {
  const auto shown = certificates_shown(address);
  if (!shown) return std::unexpected(PinFailure{false, "cannot reach " + address + ": " + shown.error()});
  if (shown->empty() || !security::inspect(shown->front())) {
    return std::unexpected(PinFailure{false, "the server at " + address + " is not a Troupe coordinator"});
  }

  // An endorsement has the same key, but the signature of the generation before.
  const auto pinned = std::find_if(shown->rbegin(), shown->rend(), [&](const std::string& certificate) {
    return security::authority_fingerprint(certificate) == fingerprint && security::issued_by(certificate, certificate);
  });
  if (pinned != shown->rend()) return *pinned;
  return std::unexpected(PinFailure{true, "the coordinator at " + address +
                                              " is of another cluster, whose authority is \"" +
                                              printable_name(shown->back()) + "\"; create a token there to join it"});
}

}  // namespace troupe::transport
