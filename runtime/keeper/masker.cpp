#include "runtime/keeper/masker.hpp"

#include "runtime/keeper/masking/mask_stream.hpp"
#include "runtime/keeper/masking/secret_set.hpp"

namespace troupe::keeper {

struct Masker::State {
  SecretSet secrets;
  MaskStream stream{secrets};
};

Masker::Masker() = default;
Masker::Masker(Masker&& other) noexcept = default;
Masker& Masker::operator=(Masker&& other) noexcept = default;
Masker::~Masker() = default;

void Masker::add(std::string_view secret) {
  if (!state_) state_ = std::make_unique<State>();
  state_->secrets.add(secret);
}

bool Masker::empty() const { return !state_ || state_->secrets.empty(); }

void Masker::feed(std::string_view input, std::string& out) {
  if (empty()) {
    out.append(input);
  } else {
    state_->stream.feed(input, out);
  }
}

void Masker::finish(std::string& out) {
  if (empty()) return;
  state_->stream.flush(out);
  state_->stream = MaskStream(state_->secrets);
}

std::string Masker::mask(std::string_view text) const {
  return empty() ? std::string(text) : mask_text(state_->secrets, text);
}

}  // namespace troupe::keeper
