// Templates of any shape, and conditions. settings.cpp gives the values their meaning.
#include "formats/workflow/evaluate.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "formats/expression/evaluator.hpp"
#include "formats/expression/interpolation.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

std::unexpected<Diagnostic> template_error(const v1::Template& at, std::string_view message) {
  return std::unexpected(Diagnostic{at.line(), at.column(), to_valid_utf8(message)});
}

class TemplateEvaluator {
 public:
  explicit TemplateEvaluator(const Scope& scope) : evaluator_(scope) {}

  Checked<Value> value_of(const v1::Template& source) {
    switch (source.value_case()) {
      case v1::Template::kBoolean:
        return source.boolean();
      case v1::Template::kNumber:
        return source.number();
      case v1::Template::kText:
        return source.text();
      case v1::Template::kInterpolated:
        return interpolate(source);
      case v1::Template::kSequence:
        return sequence_of(source.sequence());
      case v1::Template::kMapping:
        return mapping_of(source.mapping());
      default:
        return Value();
    }
  }

  Checked<Value> expression_value(std::string_view text, const v1::Template& at) {
    const auto expression = parse_expression(text);
    if (!expression) return template_error(at, in_expression(expression.error(), text));
    auto value = evaluator_.evaluate(*expression);
    if (!value) return template_error(at, in_expression(value.error(), text));
    return std::move(*value);
  }

 private:
  Checked<Value> interpolate(const v1::Template& source) {
    const auto segments = split_interpolation(source.interpolated());
    if (!segments) return template_error(source, segments.error());

    std::string text;
    for (const Segment& segment : *segments) {
      Checked<Value> part = segment.is_expression ? expression_value(segment.text, source) : Value(segment.text);
      if (!part) return part;
      if (!evaluator_.spend(shallow_bytes(*part))) return template_error(source, result_too_large().error());
      if (segments->size() == 1) return part;
      text += to_text(*part);
    }
    return text;
  }

  // What it takes to splice the value into its parent.
  static size_t shallow_bytes(const Value& value) {
    if (value.is_array()) return value.as_array().size() * sizeof(void*);
    return value.is_string() ? value.as_string().size() : 0;
  }

  // An expression that yields an array adds its items, as on GitHub.
  Checked<Value> sequence_of(const v1::Template::Sequence& sequence) {
    Value::Array items;
    for (const v1::Template& source : sequence.items()) {
      Checked<Value> item = value_of(source);
      if (!item) return item;
      if (source.has_interpolated() && item->is_array()) {
        std::ranges::copy(item->as_array(), std::back_inserter(items));
      } else {
        items.push_back(std::move(*item));
      }
    }
    return items;
  }

  Checked<Value> mapping_of(const v1::Template::Mapping& mapping) {
    Value::Object members;
    for (const v1::Template::Entry& entry : mapping.entries()) {
      Checked<Value> value = value_of(entry.value());
      if (!value) return value;
      const bool inserts = is_insert_directive(entry.key().interpolated());
      const auto added = inserts ? insert(entry, *value, members) : add(entry.key(), std::move(*value), members);
      if (!added) return std::unexpected(added.error());
    }
    return members;
  }

  Checked<void> add(const v1::Template& key, Value value, Value::Object& members) {
    const Checked<Value> name = value_of(key);
    if (!name) return std::unexpected(name.error());
    if (!name->is_primitive()) return template_error(key, fmt::format("a key cannot be {}", describe(name->kind())));
    return add_new(to_text(*name), std::move(value), key, members);
  }

  static Checked<void> insert(const v1::Template::Entry& entry, const Value& inserted, Value::Object& members) {
    if (!inserted.is_object()) {
      return template_error(entry.value(), fmt::format("insert takes a mapping, not {}", describe(inserted.kind())));
    }
    for (const auto& [name, value] : inserted.as_object()) {
      if (auto added = add_new(name, value, entry.key(), members); !added) return added;
    }
    return {};
  }

  static Checked<void> add_new(std::string name, Value value, const v1::Template& at, Value::Object& members) {
    // An evaluated text is never quoted: it may be a secret, which would not be masked once it is shortened.
    if (members.find(name) != nullptr) return template_error(at, "this gives a duplicate key");
    members.set(std::move(name), std::move(value));
    return {};
  }

  Evaluator evaluator_;
};

bool calls_status_function(std::string_view text) {
  const auto expression = parse_expression(text);
  const auto is_status_call = [](const Expression& part) { return part.calls(Function::Family::kStatus); };
  return expression && expression->find(is_status_call) != nullptr;
}

bool decides_on_status(const v1::Template& condition) {
  if (!condition.has_interpolated()) return calls_status_function(condition.text());
  const auto segments = split_interpolation(condition.interpolated());
  return segments && std::ranges::any_of(*segments, [](const Segment& segment) {
           return segment.is_expression && calls_status_function(segment.text);
         });
}

}  // namespace

Checked<Value> evaluate(const v1::Template& source, const Scope& scope) {
  return TemplateEvaluator(scope).value_of(source);
}

Checked<bool> evaluate_condition(const v1::Template& source, const Scope& scope) {
  if (!scope.success && !decides_on_status(source)) return false;

  const bool is_value = source.has_boolean() || source.has_number() || source.has_interpolated();
  if (!is_value && trimmed(source.text()).empty()) return true;

  TemplateEvaluator evaluator(scope);
  const Checked<Value> value =
      is_value ? evaluator.value_of(source) : evaluator.expression_value(source.text(), source);
  if (!value) return std::unexpected(value.error());
  return truthy(*value);
}

}  // namespace troupe::formats
