#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace troupe::keeper {

// Replaces secrets with `***`, also where they appear in base64 or with URL or JSON escapes. A secret of several
// lines is masked line by line too, apart from lines that are only punctuation or a few characters.
//
// The output does not depend on how the input is split, and secrets that overlap become one `***`. Time is linear in
// the input, and no more is held back than the longest secret. Only the const methods may run concurrently.
class Masker {
 public:
  Masker();
  Masker(Masker&& other) noexcept;
  Masker& operator=(Masker&& other) noexcept;
  ~Masker();

  // Masks `secret` from the next byte on. One that is blank is ignored.
  void add(std::string_view secret);
  bool empty() const;

  // Appends the next piece of a stream to `out`, masked. An end that may begin a secret is held back.
  void feed(std::string_view input, std::string& out);
  // Ends the stream and appends what was held back. The next `feed` begins a new stream.
  void finish(std::string& out);

  // Masks a whole text, without touching the stream.
  std::string mask(std::string_view text) const;

 private:
  struct State;

  std::unique_ptr<State> state_;  // Null until there is a secret.
};

}  // namespace troupe::keeper
