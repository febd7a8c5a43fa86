#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/node/membership.hpp"
#include "runtime/entity/routine.hpp"
#include "runtime/security/token.hpp"

namespace troupe::actors {

inline std::chrono::seconds certificate_lifetime(const v1::Settings& settings) {
  return std::chrono::seconds(settings.certificate_lifetime_ms() / 1000);
}
// Whether a certificate is missing or past a third of its life.
bool is_due_for_renewal(const std::optional<security::CertificateFacts>& facts, const v1::Settings& settings);
// Logs it, if the certificate has expired.
void note_expiry(const std::optional<security::CertificateFacts>& facts);

// Gets a node its credential, and keeps it good: it joins, renews, and asks again when a coordinator rejects it. One
// thread does all of that, so however many links are rejected at once, the cluster is asked once.
class Enrolment {
 public:
  struct Parts {
    Membership& membership;
    std::optional<security::JoinToken> token;
    std::string address;  // Where the node listens, if it does.
    bool name_is_given = false;
    // Addresses to try beside those of the view and the token.
    std::function<std::vector<std::string>()> hints;
    // The leader has refused the node for good.
    std::function<void(const std::string& why)> expelled;
  };

  explicit Enrolment(Parts parts);

  // Blocks until the node has a credential and has used its token, if that is new. An error says why it cannot.
  std::expected<void, std::string> join();

  void start() { routine_.start(); }
  void stop() { routine_.stop(); }
  // The coordinator at this address rejected the credential or, if it is empty, none can be reached.
  void doubt(const std::string& address);

 private:
  entity::Duration maintain();
  std::expected<std::string, entity::Refusal> authority_for(const std::string& address) const;
  // Has `key` certified on the word of `signer`.
  std::expected<void, entity::Refusal> enrol(const std::string& key, const std::string& signer, bool with_token,
                                             const std::string& first_address = "");
  std::expected<void, entity::Refusal> accept(const v1::Enrolled& enrolled, const std::string& key, bool with_token);
  std::vector<std::string> addresses(const std::string& first) const;

  const Parts parts_;
  std::mutex mutex_;
  std::optional<std::string> doubted_by_;
  std::string last_failure_;
  entity::Routine routine_;
};

}  // namespace troupe::actors
