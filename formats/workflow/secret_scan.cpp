#include "formats/workflow/secret_scan.hpp"

#include "formats/expression/interpolation.hpp"
#include "formats/text.hpp"

namespace troupe::formats {
namespace {

bool is_secrets_context(const Expression& part) {
  return part.kind == Expression::Kind::kContext && equal_ignoring_case(part.value.as_string(), "secrets");
}

}  // namespace

void SecretScan::add(const v1::Template& source) {
  for (const v1::Template& item : source.sequence().items()) add(item);
  for (const v1::Template::Entry& entry : source.mapping().entries()) {
    add(entry.key());
    add(entry.value());
  }
  if (!source.has_interpolated()) return;
  const auto segments = split_interpolation(source.interpolated());
  if (!segments) return;
  for (const auto& [text, is_expression] : *segments) {
    if (is_expression) add_expression(text);
  }
}

void SecretScan::add(const v1::JobBody& body) {
  for (const v1::Template* source : {&body.env(), &body.run_defaults(), &body.outputs()}) add(*source);
  for (const v1::StepSpec& step : body.steps()) {
    if (step.condition().has_text()) add_expression(step.condition().text());
    for (const v1::Template* source : {&step.name(), &step.condition(), &step.env(), &step.continue_on_error(),
                                       &step.timeout_minutes(), &step.run(), &step.working_directory(), &step.with()}) {
      add(*source);
    }
  }
}

size_t SecretScan::bytes() const {
  size_t total = 0;
  for (const std::string& name : names_) total += sizeof(std::string) + name.size();
  return total;
}

void SecretScan::write_to(v1::JobBody& body) const {
  if (all_) body.mutable_secrets()->set_all(true);
  for (const std::string& name : names_) body.mutable_secrets()->add_names(name);
}

void SecretScan::add_expression(std::string_view text) {
  // Spares nearly every expression a second parse.
  if (!fold_case(text).contains("secrets")) return;
  if (const auto expression = parse_expression(text)) add_part(*expression);
}

void SecretScan::add_part(const Expression& part) {
  if (part.kind == Expression::Kind::kIndex && is_secrets_context(part.operands[0]) &&
      part.operands[1].kind == Expression::Kind::kLiteral) {
    names_.insert(upper_case(to_text(part.operands[1].value)));
    return;
  }
  all_ = all_ || is_secrets_context(part);
  for (const Expression& operand : part.operands) add_part(operand);
}

}  // namespace troupe::formats
