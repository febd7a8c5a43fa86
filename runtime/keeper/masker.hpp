#pragma once

#include <string>
#include <string_view>

#include "runtime/keeper/masking/mask_stream.hpp"

namespace troupe::keeper {

// Replaces secrets in whole texts with `***`, in every form that the keeper masks in logs. Secrets that overlap become
// one `***`, and time is linear in the text. Only the const methods may run concurrently.
class Masker {
 public:
  // A blank secret is ignored.
  void add(std::string_view secret) { secrets_.add(secret); }

  std::string mask(std::string_view text) const { return mask_text(secrets_, text); }

 private:
  SecretSet secrets_;
};

}  // namespace troupe::keeper
