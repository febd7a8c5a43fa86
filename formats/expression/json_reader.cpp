#include <nlohmann/json.hpp>

#include "formats/expression/value.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

// Receives the events of nlohmann's parser.
class JsonReader {
 public:
  explicit JsonReader(size_t max_depth) : max_depth_(max_depth) {}

  std::expected<Value, std::string> result() && { return std::move(result_); }

  bool null() { return add(Value()); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(int64_t number) { return add(static_cast<double>(number)); }
  bool number_unsigned(uint64_t number) { return add(static_cast<double>(number)); }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(std::string& text) { return add(text); }
  bool binary(nlohmann::json::binary_t& /*bytes*/) { return false; }

  bool start_array(size_t /*size*/) { return open(false); }
  bool start_object(size_t /*size*/) { return open(true); }
  bool end_array() { return close(); }
  bool end_object() { return close(); }

  bool key(std::string& text) {
    open_.back().key = text;
    return true;
  }

  bool parse_error(size_t /*offset*/, const std::string& /*token*/, const std::exception& error) {
    // The library starts with its own error id, and ends with a piece of the input, which may be a secret.
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find(' ') + 1);
    reason = reason.substr(0, reason.find("; last read"));
    result_ = std::unexpected("invalid JSON: " + to_valid_utf8(shortened(reason, 200)));
    return false;
  }

 private:
  struct Container {
    bool is_object = false;
    Value::Array items;
    Value::Object members;
    std::string key;
  };

  bool open(bool is_object) {
    if (open_.size() == max_depth_) {
      result_ = std::unexpected("JSON is nested deeper than " + std::to_string(max_depth_) + " levels");
      return false;
    }
    open_.push_back({.is_object = is_object});
    return true;
  }

  bool close() {
    Container& last = open_.back();
    Value value = last.is_object ? Value(std::move(last.members)) : Value(std::move(last.items));
    open_.pop_back();
    return add(std::move(value));
  }

  bool add(Value value) {
    if (open_.empty()) {
      result_ = std::move(value);
    } else if (Container& last = open_.back(); last.is_object) {
      last.members.set(std::move(last.key), std::move(value));
    } else {
      last.items.push_back(std::move(value));
    }
    return true;
  }

  size_t max_depth_;
  std::vector<Container> open_;
  std::expected<Value, std::string> result_;
};

}  // namespace

std::expected<Value, std::string> parse_json(std::string_view text, size_t max_depth) {
  JsonReader reader(max_depth);
  nlohmann::json::sax_parse(text.begin(), text.end(), &reader);
  return std::move(reader).result();
}

}  // namespace troupe::formats
