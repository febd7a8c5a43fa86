#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "formats/diagnostic.hpp"

namespace troupe::formats::yaml {

struct Entry;

// One value of a Document, which owns all that it points to. An alias is a copy of its anchor's node, at the alias's
// position. Asking for the parts of another kind gives nothing, so a reader can go on past a value of the wrong kind.
class Node {
 public:
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kSequence, kMapping };

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::kNull; }
  bool is_bool() const { return kind_ == Kind::kBool; }
  bool is_number() const { return kind_ == Kind::kNumber; }
  bool is_string() const { return kind_ == Kind::kString; }
  bool is_sequence() const { return kind_ == Kind::kSequence; }
  bool is_mapping() const { return kind_ == Kind::kMapping; }
  bool is_scalar() const { return !is_sequence() && !is_mapping(); }

  uint32_t line() const { return line_; }
  uint32_t column() const { return column_; }

  // A scalar as written, without quotes or escapes.
  std::string_view text() const;
  bool is_true() const;
  double number() const;

  std::span<const Node> items() const;

  // In the order written, repeated keys included. Every key is a scalar.
  std::span<const Entry> entries() const;

  // The first entry with exactly that key, or its value; or nullptr.
  const Entry* entry(std::string_view key) const;
  const Node* find(std::string_view key) const;

  Diagnostic diagnostic(std::string message) const { return {line_, column_, std::move(message)}; }

 private:
  friend class Builder;

  const void* parts_ = nullptr;  // Characters, nodes or entries.
  uint32_t size_ = 0;
  uint32_t line_ = 1;
  uint32_t column_ = 1;
  Kind kind_ = Kind::kNull;
};

struct Entry {
  Node key;
  Node value;
};

inline std::string_view Node::text() const { return {static_cast<const char*>(parts_), is_scalar() ? size_ : 0}; }

inline std::span<const Node> Node::items() const {
  return {static_cast<const Node*>(parts_), is_sequence() ? size_ : 0};
}

inline std::span<const Entry> Node::entries() const {
  return {static_cast<const Entry*>(parts_), is_mapping() ? size_ : 0};
}

}  // namespace troupe::formats::yaml
