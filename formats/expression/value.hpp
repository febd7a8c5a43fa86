#pragma once

#include <cstddef>
#include <expected>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

namespace troupe::formats {

// What an expression yields. Arrays and objects are immutable and shared, so a copy is cheap and any thread may read
// one. A string may hold any bytes.
class Value {
 public:
  using Array = std::vector<Value>;
  class Object;
  enum class Kind { kNull, kBool, kNumber, kString, kArray, kObject };

  Value() = default;
  Value(bool flag) : data_(flag) {}
  Value(double number) : data_(number) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(std::string_view text) : data_(std::string(text)) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(Array items);
  Value(Object members);

  Kind kind() const { return static_cast<Kind>(data_.index()); }
  bool is_null() const { return kind() == Kind::kNull; }
  bool is_bool() const { return kind() == Kind::kBool; }
  bool is_number() const { return kind() == Kind::kNumber; }
  bool is_string() const { return kind() == Kind::kString; }
  bool is_array() const { return kind() == Kind::kArray; }
  bool is_object() const { return kind() == Kind::kObject; }
  bool is_primitive() const { return !is_array() && !is_object(); }

  // Each requires the matching kind.
  bool as_bool() const { return std::get<bool>(data_); }
  double as_number() const { return std::get<double>(data_); }
  const std::string& as_string() const { return std::get<std::string>(data_); }
  const Array& as_array() const { return *std::get<SharedArray>(data_); }
  const Object& as_object() const { return *std::get<SharedObject>(data_); }

  // The member of an object, or nullptr if there is none or this is not an object.
  const Value* find(std::string_view key) const;

 private:
  using SharedArray = std::shared_ptr<const Array>;
  using SharedObject = std::shared_ptr<const Object>;

  std::variant<std::monostate, bool, double, std::string, SharedArray, SharedObject> data_;
};

// Members in the order they were added. By default, keys that differ only in case are the same key.
class Value::Object {
 public:
  using Member = std::pair<std::string, Value>;

  // For the `env` context: http_proxy is not HTTP_PROXY.
  static Object case_sensitive();

  // Adds a member, or replaces its value and keeps its place and spelling.
  void set(std::string key, Value value);

  // Nullptr if absent. The pointer is valid until the next `set`.
  const Value* find(std::string_view key) const;

  size_t size() const { return members_.size(); }
  bool empty() const { return members_.empty(); }
  auto begin() const { return members_.begin(); }
  auto end() const { return members_.end(); }

 private:
  size_t position_of(std::string_view key) const;
  std::string index_key(std::string_view key) const;

  std::vector<Member> members_;
  std::unordered_map<std::string, size_t> positions_;  // Empty while a scan is faster.
  bool case_sensitive_ = false;
};

// The text that `${{ }}` puts into a string: nothing for null, and "Array" or "Object" for those.
std::string to_text(const Value& value);

// The number that a comparison sees; NaN where there is none.
double to_number(const Value& value);

// False for null, false, 0, NaN and the empty string.
bool truthy(const Value& value);

// "a string", "an array" and so on, for messages.
std::string_view describe(Value::Kind kind);

// JSON, indented by two spaces if `pretty`. Always valid UTF-8.
std::string to_json(const Value& value, bool pretty = false);

// Nothing if the JSON is longer than `max_bytes`. Shared parts let a small value have a vast text.
std::optional<std::string> to_json_within(const Value& value, size_t max_bytes, bool pretty = false);

// The default depth leaves room for what fromJSON yields, placed anywhere in a workflow.
std::expected<Value, std::string> parse_json(std::string_view text, size_t max_depth = 256);

}  // namespace troupe::formats
