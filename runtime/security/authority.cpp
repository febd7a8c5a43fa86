#include "runtime/security/authority.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <stdexcept>

#include "runtime/security/hex.hpp"
#include "runtime/security/keys.hpp"
#include "runtime/security/openssl.hpp"

namespace troupe::security {
namespace {

using namespace openssl;

constexpr std::chrono::days kAuthorityLifetime{20 * 365};
constexpr std::chrono::seconds kClockSkew = std::chrono::days(2);

// An authority's name is its title, a space and the start of its fingerprint, so no two generations share one.
constexpr size_t kGenerationDigits = 8;
constexpr size_t kMaxTitleBytes = ub_common_name - kGenerationDigits - 1;

// By Subject::Kind. The name follows in hexadecimal, so that any name makes a URI.
constexpr std::array<std::string_view, 3> kRoleUris = {"troupe:worker:", "troupe:coordinator:", "troupe:admin:"};

struct Issuer {
  Owned<X509> certificate;
  Owned<EVP_PKEY> key;
};

Issuer issuer_of(const Authority& authority) {
  Owned<X509> certificate = read_certificate(authority.certificate);
  if (!certificate) throw std::runtime_error("the authority's certificate is damaged");
  return {std::move(certificate), read_private_key(authority.key)};
}

// X509_set_pubkey would encode the key and decode it again.
void set_public_key(X509* certificate, std::string_view public_key) {
  const std::string_view point = point_of(public_key);
  auto* copy = static_cast<unsigned char*>(checked(OPENSSL_memdup(point.data(), point.size())));
  checked(X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate), OBJ_nid2obj(NID_X9_62_id_ecPublicKey),
                                 V_ASN1_OBJECT, OBJ_nid2obj(NID_X9_62_prime256v1), copy,
                                 static_cast<int>(point.size())));
}

// A certificate that still lacks its extensions and signature.
Owned<X509> draft(std::string_view name, std::string_view public_key, std::chrono::seconds lifetime) {
  auto certificate = own(X509_new());
  checked(X509_set_version(certificate.get(), X509_VERSION_3));
  set_public_key(certificate.get(), public_key);

  const auto serial = own(BN_new());
  checked(BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY));
  checked(BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate.get())));

  std::time_t now = std::chrono::system_clock::to_time_t(std::chrono::system_clock::now());
  checked(X509_time_adj_ex(X509_getm_notBefore(certificate.get()), 0, -kClockSkew.count(), &now));
  checked(X509_time_adj_ex(X509_getm_notAfter(certificate.get()), 0, lifetime.count(), &now));

  checked(X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate.get()), NID_commonName, MBSTRING_ASC,
                                     bytes_of(name), static_cast<int>(name.size()), -1, 0));
  return certificate;
}

void add_extension(X509* certificate, X509* issuer, int id, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const auto extension = own(X509V3_EXT_conf_nid(nullptr, &context, id, value));
  checked(X509_add_ext(certificate, extension.get(), -1));
}

std::string signed_text(X509* certificate, X509* issuer, EVP_PKEY* issuer_key) {
  add_extension(certificate, issuer, NID_subject_key_identifier, "hash");
  if (issuer != certificate) add_extension(certificate, issuer, NID_authority_key_identifier, "keyid:always");
  checked(X509_set_issuer_name(certificate, X509_get_subject_name(issuer)));
  checked(X509_sign(certificate, issuer_key, EVP_sha256()));
  return write_certificate(certificate);
}

Owned<X509> draft_generation(std::string_view title, const EVP_PKEY* key) {
  const std::string public_key = write_public_key(key);
  const std::string name =
      std::string(title.substr(0, kMaxTitleBytes)) + ' ' + fingerprint(public_key).substr(0, kGenerationDigits);
  auto certificate = draft(name, public_key, kAuthorityLifetime);
  add_extension(certificate.get(), nullptr, NID_basic_constraints, "critical,CA:TRUE");
  add_extension(certificate.get(), nullptr, NID_key_usage, "critical,keyCertSign");
  return certificate;
}

Authority self_signed(std::string_view title, EVP_PKEY* key) {
  const auto certificate = draft_generation(title, key);
  return {signed_text(certificate.get(), certificate.get(), key), write_private_key(key)};
}

// Names are added one by one, since in OpenSSL's list syntax a comma in one would start another.
void add_name(GENERAL_NAMES* names, int type, std::string_view value) {
  GENERAL_NAME* name = checked(a2i_GENERAL_NAME(nullptr, nullptr, nullptr, type, std::string(value).c_str(), 0));
  checked(sk_GENERAL_NAME_push(names, name));
}

void add_host(GENERAL_NAMES* names, std::string_view host) {
  if (std::ranges::any_of(host, [](unsigned char letter) { return letter <= ' ' || letter > '~'; })) {
    throw std::runtime_error("a host in a certificate must be printable ASCII");
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  const Owned<ASN1_OCTET_STRING> address(a2i_IPADDRESS(std::string(host).c_str()));
  add_name(names, address ? GEN_IPADD : GEN_DNS, host);
}

// The role comes first and the host third.
Owned<GENERAL_NAMES> names_of(const Subject& subject) {
  auto names = own(GENERAL_NAMES_new());
  add_name(names.get(), GEN_URI, std::string(kRoleUris.at(static_cast<size_t>(subject.kind))) + to_hex(subject.name));
  if (subject.kind != Subject::Kind::coordinator) return names;
  add_name(names.get(), GEN_DNS, kCoordinatorName);
  if (!subject.host.empty()) add_host(names.get(), subject.host);
  return names;
}

// Empty if there is no name of that type at that place.
std::string_view name_at(const GENERAL_NAMES* names, int index, int type) {
  const GENERAL_NAME* name = sk_GENERAL_NAME_value(names, index);
  if (name == nullptr || name->type != type) return {};
  const auto* text = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(name, nullptr));
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)), static_cast<size_t>(ASN1_STRING_length(text))};
}

std::string host_among(const GENERAL_NAMES* names) {
  const std::string_view address = name_at(names, 2, GEN_IPADD);
  if (address.size() != sizeof(in_addr) && address.size() != sizeof(in6_addr)) {
    return std::string(name_at(names, 2, GEN_DNS));
  }
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(address.size() == sizeof(in_addr) ? AF_INET : AF_INET6, address.begin(), text.data(), text.size());
}

std::optional<Subject> subject_of(const X509* certificate) {
  const Owned<GENERAL_NAMES> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr)));
  const std::string_view uri = name_at(names.get(), 0, GEN_URI);
  const auto* role = std::ranges::find_if(kRoleUris, [&](std::string_view start) { return uri.starts_with(start); });
  if (role == kRoleUris.end()) return std::nullopt;
  std::optional<std::string> name = from_hex(uri.substr(role->size()));
  if (!name) return std::nullopt;
  return Subject{static_cast<Subject::Kind>(role - kRoleUris.begin()), *std::move(name), host_among(names.get())};
}

std::optional<std::chrono::sys_seconds> time_of(const ASN1_TIME* time) {
  std::tm fields{};
  if (ASN1_TIME_to_tm(time, &fields) != 1) return std::nullopt;
  return std::chrono::sys_seconds(std::chrono::seconds(timegm(&fields)));
}

}  // namespace

Authority create_authority(std::string_view title) { return self_signed(title, own(EVP_EC_gen("P-256")).get()); }

Authority next_generation(const Authority& authority) {
  const Issuer previous = issuer_of(authority);
  const std::string name = common_name(previous.certificate.get());
  const std::string title = name.substr(0, name.rfind(' '));

  const auto key = own(EVP_EC_gen("P-256"));
  Authority next = self_signed(title, key.get());
  next.endorsements =
      signed_text(draft_generation(title, key.get()).get(), previous.certificate.get(), previous.key.get());
  std::vector<std::string_view> earlier = split_certificates(authority.endorsements);
  earlier.resize(std::min<size_t>(earlier.size(), kMaxEndorsements - 1));
  for (const std::string_view endorsement : earlier) next.endorsements += endorsement;
  return next;
}

std::string certify(const Authority& authority, const Subject& subject, std::string_view public_key,
                    std::chrono::seconds lifetime) {
  if (!read_public_key(public_key)) throw std::runtime_error("the key to certify is not a P-256 public key");
  const Issuer issuer = issuer_of(authority);
  const bool serves = subject.kind == Subject::Kind::coordinator;
  const auto leaf = draft(subject.kind == Subject::Kind::admin ? "Troupe admin" : "Troupe node", public_key, lifetime);
  add_extension(leaf.get(), nullptr, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(leaf.get(), nullptr, NID_key_usage, "critical,digitalSignature");
  add_extension(leaf.get(), nullptr, NID_ext_key_usage, serves ? "serverAuth,clientAuth" : "clientAuth");
  checked(X509_add1_ext_i2d(leaf.get(), NID_subject_alt_name, names_of(subject).get(), 0, X509V3_ADD_DEFAULT) == 1);
  return signed_text(leaf.get(), issuer.certificate.get(), issuer.key.get()) + authority.endorsements;
}

std::optional<CertificateFacts> inspect(std::string_view certificate) {
  const auto leaf = read_certificate(certificate);
  if (!leaf) return std::nullopt;
  const ErrorScope errors;
  std::optional<Subject> subject = subject_of(leaf.get());
  const auto valid_from = time_of(X509_get0_notBefore(leaf.get()));
  const auto expires = time_of(X509_get0_notAfter(leaf.get()));
  if (!subject || !valid_from || !expires) return std::nullopt;
  return CertificateFacts{*std::move(subject), key_fingerprint(leaf.get()), *valid_from + kClockSkew, *expires};
}

bool issued_by(std::string_view certificate, std::string_view authority_certificate) {
  const auto issued = read_certificate(certificate);
  const auto issuer = read_certificate(authority_certificate);
  const ErrorScope errors;
  return issued && issuer && X509_verify(issued.get(), X509_get0_pubkey(issuer.get())) == 1;
}

std::string authority_fingerprint(std::string_view authority_certificate) {
  const auto certificate = read_certificate(authority_certificate);
  return certificate ? key_fingerprint(certificate.get()) : "";
}

std::vector<std::string_view> split_certificates(std::string_view text) {
  constexpr std::string_view kEnd = "-----END CERTIFICATE-----\n";
  std::vector<std::string_view> certificates;
  for (size_t end = text.find(kEnd); end != std::string_view::npos; end = text.find(kEnd)) {
    certificates.push_back(text.substr(0, end + kEnd.size()));
    text.remove_prefix(end + kEnd.size());
  }
  return certificates;
}

}  // namespace troupe::security
