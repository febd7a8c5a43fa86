#include "formats/workflow/schema_check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "formats/expression/interpolation.hpp"
#include "formats/spelling.hpp"
#include "formats/text.hpp"
#include "formats/workflow/expression_check.hpp"
#include "formats/workflow/schema.hpp"
#include "formats/workflow/template.hpp"

namespace troupe::formats {
namespace {

using schema::Key;
using schema::Names;
using schema::Rule;

bool takes_mapping(const Rule& rule) {
  return !rule.keys.empty() || rule.other_values != nullptr || !rule.variants.empty();
}

const Key* find_key(const Rule& rule, std::string_view name) {
  const auto found = std::ranges::find(rule.keys, name, &Key::name);
  return found != rule.keys.end() ? &*found : nullptr;
}

// The key that tells a variant from the others.
std::string_view deciding_key(const Rule& variant) { return variant.keys.front().name; }

std::vector<std::string_view> words_of(const Rule& rule) {
  if (!rule.words.empty()) return split(rule.words, ' ');
  std::vector<std::string_view> words;
  std::ranges::transform(rule.words_from, std::back_inserter(words), &Key::name);
  return words;
}

bool accepts_scalar(const Rule& rule, const yaml::Node& node) {
  const auto accepts = [&](schema::Scalars scalar) { return (rule.scalars & scalar) != 0; };
  if (accepts(schema::kText)) return true;
  if (accepts(schema::kNonEmptyText)) return !text_of(node).empty();
  if (node.is_null()) return accepts(schema::kNull);
  if (node.is_bool()) return accepts(schema::kBool);
  if (node.is_number()) return accepts(schema::kNumber);
  return std::ranges::count(words_of(rule), text_of(node)) > 0;
}

std::string expected_forms(const Rule& rule) {
  std::string forms;
  const auto add = [&](bool applies, std::string_view form) {
    if (applies) forms.append(forms.empty() ? "" : " or ").append(form);
  };
  add((rule.scalars & (schema::kText | schema::kNonEmptyText)) != 0, "text");
  add(!words_of(rule).empty(), "a name");
  add((rule.scalars & schema::kBool) != 0, "true or false");
  add((rule.scalars & schema::kNumber) != 0, "a number");
  add(rule.items != nullptr, "a list");
  add(takes_mapping(rule), "a mapping");
  add((rule.scalars & schema::kNull) != 0, "nothing");
  return forms;
}

std::string found_form(const yaml::Node& node) {
  if (node.is_sequence()) return "a list";
  if (node.is_mapping()) return "a mapping";
  if (node.text().empty()) return "an empty value";
  return (node.is_string() ? "the text " : "") + in_quotes(node.text());
}

// The variant whose deciding key comes first; failing that, the one that knows most of the keys.
const Rule& choose_variant(const Rule& rule, const yaml::Node& node) {
  for (const yaml::Entry& entry : node.entries()) {
    for (const Rule* variant : rule.variants) {
      if (deciding_key(*variant) == entry.key.text()) return *variant;
    }
  }
  return **std::ranges::max_element(rule.variants, {}, [&](const Rule* variant) {
    return std::ranges::count_if(node.entries(),
                                 [&](const yaml::Entry& entry) { return find_key(*variant, entry.key.text()); });
  });
}

class SchemaCheck {
 public:
  SchemaCheck(std::string_view source, Findings& errors) : expressions_(source, errors), errors_(errors) {}

  // Where a value stands.
  struct Place {
    std::string_view key;  // The nearest key above; empty at the top.
    Names names = 0;

    std::string described() const { return key.empty() ? "the workflow" : in_quotes(key); }
  };

  void check(const yaml::Node& node, const Rule& rule, Place place) {
    place.names |= rule.names;
    if (is_expression(node)) return expressions_.check_interpolation(node, place.names);
    if (node.is_scalar()) return check_scalar(node, rule, place);
    if (node.is_mapping() && takes_mapping(rule)) return check_mapping(node, rule, place);
    if (!node.is_sequence() || rule.items == nullptr) return report_form(node, rule, place);
    for (const yaml::Node& item : node.items()) check(item, *rule.items, place);
  }

 private:
  void check_scalar(const yaml::Node& node, const Rule& rule, const Place& place) {
    if (rule.is_condition) return expressions_.check_bare(node, place.names);
    if (accepts_scalar(rule, node)) return;
    const auto words = words_of(rule);
    if (words.empty() || errors_.overflowed()) return report_form(node, rule, place);
    report(node, fmt::format("unknown value {} for {}{}", in_quotes(node.text()), place.described(),
                             suggestion(node.text(), words)));
  }

  void check_mapping(const yaml::Node& node, const Rule& whole, const Place& place) {
    const Rule& rule = whole.variants.empty() ? whole : choose_variant(whole, node);
    check_repeated_keys(node);
    bool keys_are_known = true;
    for (const auto& [key, value] : node.entries()) {
      if (key.text() == "<<") {
        report(key, "GitHub Actions has no merge keys ('<<'); use an alias for the whole value, or repeat the keys");
        keys_are_known = false;
      } else if (is_expression(key)) {
        check_computed_entry(key, value, rule, place);
        keys_are_known = false;
      } else if (const Key* known = find_key(rule, text_of(key))) {
        check(value, *known->rule, {key.text(), place.names});
      } else if (rule.other_values != nullptr) {
        if (text_of(key).empty()) report(key, "a key in " + place.described() + " is empty");
        check(value, *rule.other_values, {key.text(), place.names});
      } else {
        report_unknown_key(key, node, whole, rule);
      }
    }
    if (keys_are_known) check_required_keys(node, whole, rule, place);
  }

  void check_computed_entry(const yaml::Node& key, const yaml::Node& value, const Rule& rule, const Place& place) {
    const bool inserts = is_insert_directive(key.text());
    if (!inserts || place.names == 0) expressions_.check_interpolation(key, place.names);
    if (place.names == 0) return;

    if (inserts) return check(value, {.other_values = &value_rule_for_any_key(rule)}, place);
    check(value, value_rule_for_any_key(rule), place);
  }

  static const Rule& value_rule_for_any_key(const Rule& rule) {
    return rule.keys.empty() ? *rule.other_values : schema::kAnything;
  }

  void check_repeated_keys(const yaml::Node& node) {
    if (node.entries().size() < 2) return;
    std::unordered_map<std::string, uint32_t> lines(node.entries().size());
    for (const auto& [key, value] : node.entries()) {
      if (is_expression(key)) continue;
      const auto [first, is_new] = lines.emplace(fold_case(text_of(key)), key.line());
      if (is_new) continue;
      report(key,
             fmt::format("duplicate key {}; it is already defined on line {}", in_quotes(key.text()), first->second));
    }
  }

  void check_required_keys(const yaml::Node& node, const Rule& whole, const Rule& rule, const Place& place) {
    for (const Key& key : rule.keys) {
      if (!key.required || node.find(key.name) != nullptr || has_slip_for(key.name, node, rule)) continue;
      if (!whole.variants.empty()) return report(node, std::string(whole.undecided));
      report(node, fmt::format("{} lacks the required key '{}'", place.described(), key.name));
    }
  }

  // A misspelt key is one error, not also a missing key.
  bool has_slip_for(std::string_view name, const yaml::Node& node, const Rule& rule) const {
    return !errors_.overflowed() && std::ranges::any_of(node.entries(), [&](const yaml::Entry& entry) {
      return find_key(rule, entry.key.text()) == nullptr && nearest_name(entry.key.text(), {&name, 1});
    });
  }

  void report_unknown_key(const yaml::Node& key, const yaml::Node& mapping, const Rule& whole, const Rule& rule) {
    const std::string name = in_quotes(key.text());
    if (errors_.overflowed()) return report(key, "unknown key " + name);

    const auto knows_key = [&](const Rule* variant) { return find_key(*variant, key.text()) != nullptr; };
    if (std::ranges::any_of(whole.variants, knows_key)) {
      return report(key, fmt::format("{} cannot be used together with '{}'", name, deciding_key(rule)));
    }

    std::vector<std::string_view> known;
    std::ranges::transform(rule.keys, std::back_inserter(known), &Key::name);
    for (const Rule* other : whole.variants) {
      if (other != &rule && mapping.find(deciding_key(rule)) == nullptr) known.push_back(deciding_key(*other));
    }
    report(key, "unknown key " + name + suggestion(key.text(), known));
  }

  void report_form(const yaml::Node& node, const Rule& rule, const Place& place) {
    report(node,
           fmt::format("expected {} in {}, but found {}", expected_forms(rule), place.described(), found_form(node)));
  }

  void report(const yaml::Node& node, std::string message) { errors_.add(node.diagnostic(std::move(message))); }

  ExpressionCheck expressions_;
  Findings& errors_;
};

}  // namespace

void check_schema(const yaml::Node& root, std::string_view source, Findings& errors) {
  SchemaCheck(source, errors).check(root, schema::kWorkflow, {});
}

}  // namespace troupe::formats
