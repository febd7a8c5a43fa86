#include "runtime/security/authority.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <memory>
#include <stdexcept>

namespace troupe::security {
namespace {

constexpr std::chrono::days kLifetime{20 * 365};
constexpr std::chrono::days kClockSkew{2};

struct Free {
  void operator()(BIO* bio) const { BIO_free(bio); }
  void operator()(BIGNUM* number) const { BN_free(number); }
  void operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
  void operator()(X509* certificate) const { X509_free(certificate); }
  void operator()(X509_EXTENSION* extension) const { X509_EXTENSION_free(extension); }
  void operator()(GENERAL_NAMES* names) const { GENERAL_NAMES_free(names); }
};

template <typename T>
using Owned = std::unique_ptr<T, Free>;

// Passes on what an OpenSSL call returned, unless it failed.
template <typename T>
T checked(T result) {
  if (result) return result;
  std::array<char, 256> reason{};
  ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
  ERR_clear_error();
  throw std::runtime_error(std::string("cannot issue a certificate: ") + reason.data());
}

template <typename T>
Owned<T> own(T* created) {
  return Owned<T>(checked(created));
}

// A Credential, as OpenSSL holds it.
struct Holder {
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
};

Holder from_pem(const Credential& credential) {
  const auto certificate = own(BIO_new_mem_buf(credential.certificate.c_str(), -1));
  const auto key = own(BIO_new_mem_buf(credential.key.c_str(), -1));
  return {own(PEM_read_bio_X509(certificate.get(), nullptr, nullptr, nullptr)),
          own(PEM_read_bio_PrivateKey(key.get(), nullptr, nullptr, nullptr))};
}

std::string contents(BIO* memory) {
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory, &data);
  return {data, static_cast<size_t>(size)};
}

Credential to_pem(const Holder& holder) {
  const auto certificate = own(BIO_new(BIO_s_mem()));
  const auto key = own(BIO_new(BIO_s_mem()));
  checked(PEM_write_bio_X509(certificate.get(), holder.certificate.get()));
  checked(PEM_write_bio_PrivateKey(key.get(), holder.key.get(), nullptr, nullptr, 0, nullptr, nullptr));
  return {contents(certificate.get()), contents(key.get())};
}

// A new key, with a certificate that still lacks its extensions and signature.
Holder draft(std::string_view common_name) {
  Holder holder{own(X509_new()), own(EVP_EC_gen("P-256"))};
  X509* certificate = holder.certificate.get();
  checked(X509_set_version(certificate, X509_VERSION_3));
  checked(X509_set_pubkey(certificate, holder.key.get()));

  const auto serial = own(BN_new());
  checked(BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
  checked(BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)));

  checked(X509_time_adj_ex(X509_getm_notBefore(certificate), -kClockSkew.count(), 0, nullptr));
  checked(X509_time_adj_ex(X509_getm_notAfter(certificate), kLifetime.count(), 0, nullptr));

  common_name = common_name.substr(0, ub_common_name);
  checked(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                     reinterpret_cast<const unsigned char*>(common_name.data()),
                                     static_cast<int>(common_name.size()), -1, 0));
  return holder;
}

void add_extension(Holder& holder, const Holder& issuer, int id, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer.certificate.get(), holder.certificate.get(), nullptr, nullptr, 0);
  const auto extension = own(X509V3_EXT_conf_nid(nullptr, &context, id, value));
  checked(X509_add_ext(holder.certificate.get(), extension.get(), -1));
}

// Names are added one by one, since in OpenSSL's list syntax a comma in one would start another.
void add_name(GENERAL_NAMES* names, int type, std::string_view value) {
  GENERAL_NAME* name = checked(a2i_GENERAL_NAME(nullptr, nullptr, nullptr, type, std::string(value).c_str(), 0));
  checked(sk_GENERAL_NAME_push(names, name));
}

bool is_ip_address(std::string_view host) {
  ASN1_OCTET_STRING* address = a2i_IPADDRESS(std::string(host).c_str());
  const bool parsed = address != nullptr;
  ASN1_OCTET_STRING_free(address);
  return parsed;
}

Credential sign(Holder& holder, const Holder& issuer) {
  add_extension(holder, issuer, NID_subject_key_identifier, "hash");
  checked(X509_set_issuer_name(holder.certificate.get(), X509_get_subject_name(issuer.certificate.get())));
  checked(X509_sign(holder.certificate.get(), issuer.key.get(), EVP_sha256()));
  return to_pem(holder);
}

Credential issue(const Credential& authority, std::string_view common_name, GENERAL_NAMES* names, const char* uses) {
  const Holder issuer = from_pem(authority);
  Holder holder = draft(common_name);
  add_extension(holder, issuer, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(holder, issuer, NID_key_usage, "critical,digitalSignature");
  add_extension(holder, issuer, NID_ext_key_usage, uses);
  add_extension(holder, issuer, NID_authority_key_identifier, "keyid");
  checked(X509_add1_ext_i2d(holder.certificate.get(), NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) == 1);
  return sign(holder, issuer);
}

}  // namespace

Credential create_authority(std::string_view cluster_id) {
  Holder authority = draft("Troupe " + std::string(cluster_id));
  add_extension(authority, authority, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(authority, authority, NID_key_usage, "critical,keyCertSign,cRLSign");
  return sign(authority, authority);
}

Credential issue_node(const Credential& authority, std::string_view node_name, std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const auto names = own(GENERAL_NAMES_new());
  add_name(names.get(), GEN_URI, std::string(kNodeUriPrefix).append(node_name));
  add_name(names.get(), GEN_DNS, kCoordinatorName);
  if (!host.empty()) add_name(names.get(), is_ip_address(host) ? GEN_IPADD : GEN_DNS, host);
  return issue(authority, "Troupe node", names.get(), "serverAuth,clientAuth");
}

Credential issue_admin(const Credential& authority) {
  const auto names = own(GENERAL_NAMES_new());
  add_name(names.get(), GEN_URI, kAdminUri);
  return issue(authority, "Troupe admin", names.get(), "clientAuth");
}

// The kernel's generator needs no setting up, unlike OpenSSL's.
std::string random_hex(size_t bytes) {
  static constexpr std::string_view kDigits = "0123456789abcdef";
  std::array<unsigned char, 32> random{};
  std::string text;
  for (size_t i = 0; i < bytes; ++i) {
    const size_t next = i % random.size();
    if (next == 0 && getentropy(random.data(), random.size()) != 0) {
      throw std::runtime_error("the kernel gives no random bytes");
    }
    text += kDigits[random[next] >> 4];
    text += kDigits[random[next] & 0xf];
  }
  return text;
}

}  // namespace troupe::security
