#include "actors/run/contexts.hpp"

#include <fmt/core.h>

namespace troupe::actors {
namespace {

using formats::Value;

Value::Object object_of(std::initializer_list<Value::Object::Member> members) {
  Value::Object object;
  for (const auto& [key, value] : members) object.set(key, value);
  return object;
}

std::string_view repository_owner(std::string_view repository) { return repository.substr(0, repository.find('/')); }

// refs/heads/a/b is a/b.
std::string_view short_ref(std::string_view ref) {
  if (!ref.starts_with("refs/")) return ref;
  ref.remove_prefix(std::string_view("refs/").size());
  return ref.substr(ref.find('/') + 1);
}

// No forge sent an event, so this is the part of its payload that the submission tells.
Value event_payload(const v1::RunFacts& run) {
  const std::string& repository = run.origin().repository();
  Value::Object event = object_of({
      {"ref", run.origin().ref()},
      {"repository", object_of({{"name", repository.substr(repository.rfind('/') + 1)},
                                {"full_name", repository},
                                {"owner", object_of({{"login", repository_owner(repository)}})}})},
      {"sender", object_of({{"login", run.origin().actor()}})},
  });
  if (run.event() == "push") event.set("after", run.origin().sha());
  if (run.event() == "workflow_dispatch") {
    // Unlike the `inputs` context, the payload holds only strings.
    const Value typed = formats::parse_json(run.inputs_json()).value();
    Value::Object inputs;
    for (const auto& [name, value] : typed.as_object()) inputs.set(name, formats::to_text(value));
    event.set("inputs", std::move(inputs));
    event.set("workflow", run.path());
  }
  return event;
}

}  // namespace

Value::Object github_context(const v1::RunFacts& run) {
  const v1::Origin& origin = run.origin();
  return object_of({
      {"actor", origin.actor()},
      {"api_url", "https://api.github.com"},
      {"base_ref", ""},
      {"event", event_payload(run)},
      {"event_name", run.event()},
      {"graphql_url", "https://api.github.com/graphql"},
      {"head_ref", ""},
      {"ref", origin.ref()},
      {"ref_name", short_ref(origin.ref())},
      {"ref_protected", false},
      {"ref_type", origin.ref().starts_with("refs/tags/") ? "tag" : "branch"},
      {"repository", origin.repository()},
      {"repository_owner", repository_owner(origin.repository())},
      {"run_attempt", std::to_string(run.attempt())},
      {"run_id", run.id()},
      {"run_number", std::to_string(run.number())},
      {"server_url", "https://github.com"},
      {"sha", origin.sha()},
      {"token", ""},
      {"triggering_actor", origin.actor()},
      {"workflow", run.workflow()},
      {"workflow_ref", fmt::format("{}/{}@{}", origin.repository(), run.path(), origin.ref())},
      {"workflow_sha", origin.sha()},
  });
}

formats::Scope run_scope(const v1::RunFacts& run) {
  Value::Object vars;
  for (const v1::Variable& variable : run.vars()) vars.set(variable.name(), variable.value());

  formats::Scope scope;
  scope.contexts.set("github", github_context(run));
  scope.contexts.set("inputs", formats::parse_json(run.inputs_json()).value());
  scope.contexts.set("vars", std::move(vars));
  return scope;
}

}  // namespace troupe::actors
