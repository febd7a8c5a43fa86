#include "runtime/security/openssl.hpp"

#include <openssl/core_names.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <array>
#include <stdexcept>

#include "runtime/security/keys.hpp"

namespace troupe::security::openssl {
namespace {

using namespace std::string_view_literals;

// Every P-256 public key is this in DER, and then its point. OpenSSL's own codecs take a hundred times as long.
constexpr std::string_view kPublicKeyHeader =
    "\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00"sv;
constexpr size_t kPointBytes = 65;

}  // namespace

void fail() {
  std::array<char, 256> reason{};
  ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
  ERR_clear_error();
  throw std::runtime_error(std::string("OpenSSL failed: ") + reason.data());
}

ErrorScope::~ErrorScope() { ERR_clear_error(); }

std::string contents(BIO* memory) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory, &data);
  return {data, static_cast<size_t>(size)};
}

// Naming the format saves OpenSSL from setting up a decoder for each that it knows.
Owned<EVP_PKEY> read_private_key(std::string_view pem) {
  const ErrorScope errors;
  EVP_PKEY* key = nullptr;
  const auto decoder =
      own(OSSL_DECODER_CTX_new_for_pkey(&key, "PEM", nullptr, "EC", EVP_PKEY_KEYPAIR, nullptr, nullptr));
  const unsigned char* data = bytes_of(pem);
  size_t size = pem.size();
  if (OSSL_DECODER_from_data(decoder.get(), &data, &size) != 1) throw std::runtime_error("a private key is damaged");
  return own(key);
}

std::string write_private_key(const EVP_PKEY* key) {
  const auto text = own(BIO_new(BIO_s_mem()));
  checked(PEM_write_bio_PrivateKey(text.get(), key, nullptr, nullptr, 0, nullptr, nullptr));
  return contents(text.get());
}

Owned<EVP_PKEY> read_public_key(std::string_view der) {
  if (!der.starts_with(kPublicKeyHeader)) return nullptr;
  std::string point(point_of(der));
  if (point.size() != kPointBytes || point.front() != POINT_CONVERSION_UNCOMPRESSED) return nullptr;

  const ErrorScope errors;
  std::string curve = SN_X9_62_prime256v1;
  std::array parameters{OSSL_PARAM_construct_utf8_string(OSSL_PKEY_PARAM_GROUP_NAME, curve.data(), 0),
                        OSSL_PARAM_construct_octet_string(OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size()),
                        OSSL_PARAM_construct_end()};
  const auto context = own(EVP_PKEY_CTX_new_from_name(nullptr, "EC", nullptr));
  checked(EVP_PKEY_fromdata_init(context.get()) == 1);
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.data()) != 1) return nullptr;
  return own(key);
}

std::string write_public_key(const EVP_PKEY* key) {
  std::string point(kPointBytes, '\0');
  checked(EVP_PKEY_get_octet_string_param(key, OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, buffer_of(point), point.size(),
                                          nullptr));
  return std::string(kPublicKeyHeader) + point;
}

std::string_view point_of(std::string_view public_key) { return public_key.substr(kPublicKeyHeader.size()); }

Owned<X509> read_certificate(std::string_view pem) {
  if (pem.empty()) return nullptr;
  const ErrorScope errors;
  const auto text = own(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  // With a passphrase given, text that claims to be encrypted causes no prompt.
  std::string passphrase;
  return Owned<X509>(PEM_read_bio_X509(text.get(), nullptr, nullptr, passphrase.data()));
}

std::string write_certificate(const X509* certificate) {
  const auto text = own(BIO_new(BIO_s_mem()));
  checked(PEM_write_bio_X509(text.get(), certificate));
  return contents(text.get());
}

std::string key_fingerprint(const X509* certificate) {
  const X509_PUBKEY* key = X509_get_X509_PUBKEY(certificate);
  const int size = i2d_X509_PUBKEY(key, nullptr);
  checked(size > 0);
  std::string der(size, '\0');
  unsigned char* end = buffer_of(der);
  i2d_X509_PUBKEY(key, &end);
  return fingerprint(der);
}

std::string common_name(const X509* certificate) {
  std::array<char, ub_common_name + 1> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name.data(), name.size());
  return name.data();
}

}  // namespace troupe::security::openssl
