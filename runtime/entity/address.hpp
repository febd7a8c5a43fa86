#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace troupe::entity {

// Names an entity, as `kind/id`. It never holds a zero byte.
class Address {
 public:
  Address() = default;
  explicit Address(std::string text) : text_(std::move(text)) {}
  Address(std::string_view kind, std::string_view id) { text_.append(kind).append("/").append(id); }

  std::string_view kind() const { return std::string_view(text_).substr(0, text_.find('/')); }
  std::string_view id() const { return std::string_view(text_).substr(text_.find('/') + 1); }
  const std::string& text() const { return text_; }

  auto operator<=>(const Address&) const = default;

 private:
  std::string text_;
};

}  // namespace troupe::entity
