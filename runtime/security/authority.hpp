// Certificate authorities, and the certificates that they issue.
//
// Who a certificate's holder is, and in what role, is a URI among its subject alternative names. A function that issues
// throws std::runtime_error if OpenSSL fails, a key is not one or a host is not ASCII.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::security {

// Every coordinator's certificate carries this name, and no other's. Clients verify it in place of the address that
// they dialled, so that they work by whatever route reaches the node.
inline constexpr std::string_view kCoordinatorName = "coordinator.troupe.invalid";

// A certificate, followed by those that lead from it to an authority, and its private key, all in PEM.
struct Credential {
  std::string certificate;
  std::string key;

  bool operator==(const Credential&) const = default;
};

// OpenSSL and Go both give up on a chain of 100 certificates.
inline constexpr int kMaxEndorsements = 64;

// An authority whose key can be replaced. Each generation is endorsed by the one before, and what it issues carries the
// endorsements, so whoever trusts any generation trusts what that one and the next kMaxEndorsements issue.
struct Authority {
  std::string certificate;   // Of the newest generation, signed by itself.
  std::string key;           // Of the same.
  std::string endorsements;  // Newest first.
};

// The first 55 bytes of the title, which is ASCII, name it to people.
Authority create_authority(std::string_view title);
Authority next_generation(const Authority& authority);

struct Subject {
  enum class Kind { worker, coordinator, admin };  // Only a coordinator's certificate can serve.
  Kind kind = Kind::worker;
  std::string name;  // Of a node.
  std::string host;  // A name or IP address under which other clients than ours may verify a coordinator; or empty.
};

// The `certificate` of a Credential. It is valid from some time ago, for clocks that differ.
std::string certify(const Authority& authority, const Subject& subject, std::string_view public_key,
                    std::chrono::seconds lifetime);

struct CertificateFacts {
  Subject subject;
  std::string fingerprint;  // Of its public key.
  std::chrono::sys_seconds issued;
  std::chrono::sys_seconds expires;
};

// Of the first certificate in the text; nothing if there is none that `certify` made. It verifies no signature.
std::optional<CertificateFacts> inspect(std::string_view certificate);
// Whether the first certificate in the text was signed by this very generation.
bool issued_by(std::string_view certificate, std::string_view authority_certificate);
// The fingerprint of an authority's public key. Empty if the text holds no certificate.
std::string authority_fingerprint(std::string_view authority_certificate);

// Each certificate of a text in PEM, in order.
std::vector<std::string_view> split_certificates(std::string_view text);

}  // namespace troupe::security
