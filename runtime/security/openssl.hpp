// OpenSSL's objects with owners, and this folder's keys as such objects.
#pragma once

#include <openssl/decoder.h>
#include <openssl/kdf.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <string_view>

namespace troupe::security::openssl {

struct Free {
  void operator()(BIO* bio) const { BIO_free_all(bio); }
  void operator()(BIGNUM* number) const { BN_free(number); }
  void operator()(ASN1_OCTET_STRING* text) const { ASN1_OCTET_STRING_free(text); }
  void operator()(EVP_CIPHER_CTX* context) const { EVP_CIPHER_CTX_free(context); }
  void operator()(EVP_MD_CTX* context) const { EVP_MD_CTX_free(context); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(EVP_PKEY_CTX* context) const { EVP_PKEY_CTX_free(context); }
  void operator()(OSSL_DECODER_CTX* context) const { OSSL_DECODER_CTX_free(context); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
  void operator()(GENERAL_NAMES* names) const { GENERAL_NAMES_free(names); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

// Throws std::runtime_error with OpenSSL's reason.
[[noreturn]] void fail();

// Passes on what an OpenSSL call returned, unless it failed.
template <typename T>
T checked(T result) {
  if (!result) fail();
  return result;
}

template <typename T>
Owned<T> own(T* created) {
  return Owned<T>(checked(created));
}

// Forgets, at the end of its scope, the errors that bad input caused: TLS on this thread would take them for its own.
struct ErrorScope {
  ~ErrorScope();
};

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
inline unsigned char* buffer_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

// What was written to a memory BIO.
std::string contents(BIO* memory);

// Throws if the text holds no private key.
Owned<EVP_PKEY> read_private_key(std::string_view pem);
std::string write_private_key(const EVP_PKEY* key);

// Null unless it is a P-256 key in the one form that `write_public_key` gives, so that a key has one fingerprint.
Owned<EVP_PKEY> read_public_key(std::string_view der);
std::string write_public_key(const EVP_PKEY* key);
// The point on the curve, as a certificate holds it.
std::string_view point_of(std::string_view public_key);

// The first in the text, or null.
Owned<X509> read_certificate(std::string_view pem);
std::string write_certificate(const X509* certificate);
// Of its public key.
std::string key_fingerprint(const X509* certificate);
std::string common_name(const X509* certificate);

}  // namespace troupe::security::openssl
