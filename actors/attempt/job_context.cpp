#include "actors/attempt/job_context.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "actors/run/contexts.hpp"
#include "actors/wording.hpp"
#include "formats/workflow/checkout.hpp"
#include "formats/workflow/environment_file.hpp"
#include "formats/workflow/evaluate.hpp"

namespace troupe::actors {
namespace {

using formats::Value;

// `ref_name` of the `github` context is GITHUB_REF_NAME.
std::string variable_name(std::string_view context, std::string_view key) {
  std::string name = fmt::format("{}_{}", context, key);
  std::ranges::transform(name, name.begin(), [](unsigned char letter) { return std::toupper(letter); });
  return name;
}

// The last part of the repository's name, if it can name a folder.
std::string workspace_folder(std::string_view repository) {
  const std::string_view name = repository.substr(repository.rfind('/') + 1);
  return name.empty() || name == "." || name == ".." || name.size() > 200 ? "workspace" : std::string(name);
}

Value::Object to_object(const Variables& pairs) {
  Value::Object object;
  for (const auto& [name, value] : pairs) object.set(name, value);
  return object;
}

// `github.action`: the step's id or, as GitHub makes one up, __run, __run_2 and so on.
std::string action_name(const v1::JobBody& body, uint32_t number) {
  const v1::StepSpec& step = body.steps(static_cast<int>(number) - 1);
  if (!step.id().empty()) return step.id();
  const auto alike = std::count_if(body.steps().begin(), body.steps().begin() + number, [&](const auto& other) {
    return other.id().empty() && other.uses().empty() == step.uses().empty();
  });
  const std::string_view base = step.uses().empty() ? "__run" : "__actions_checkout";
  return alike == 1 ? std::string(base) : fmt::format("{}_{}", base, alike);
}

std::string property_of(const v1::WorkflowCommand& command, std::string_view name) {
  const auto found = std::ranges::find(command.properties(), name, &v1::WorkflowCommand::Property::name);
  return found == command.properties().end() ? "" : found->value();
}

}  // namespace

std::shared_ptr<const JobContext::Fixed> JobContext::fix(v1::CreateAttempt order, const WorkerFacts& worker,
                                                         const Variables& secrets) {
  const v1::Assignment& job = order.assignment();
  const v1::Sandbox& sandbox = order.sandbox();
  const std::string folder = workspace_folder(job.run().origin().repository());
  const std::string parent = sandbox.work() + '/' + folder;
  std::string workspace = parent + '/' + folder;

  formats::Scope scope = run_scope(job.run());
  const Value given = formats::parse_json(job.contexts_json()).value();
  for (const auto& [name, value] : given.as_object()) scope.contexts.set(name, value);

  Value::Object github = scope.contexts.find("github")->as_object();
  github.set("job", job.spec());
  github.set("workspace", workspace);
  github.set("event_path", fmt::format("{}/{}", sandbox.files(), kEventFile));
  scope.contexts.set("github", std::move(github));
  scope.contexts.set("secrets", to_object(secrets));
  scope.contexts.set("runner", to_object(Variables{{"name", worker.name},
                                                   {"os", "Linux"},
                                                   {"arch", std::string(kRunnerArch)},
                                                   {"environment", "self-hosted"},
                                                   {"temp", sandbox.temp()},
                                                   {"tool_cache", tool_cache(sandbox)},
                                                   {"workspace", parent}}));
  return std::make_shared<const Fixed>(Fixed{std::move(order), worker, std::move(workspace), std::move(scope)});
}

JobContext::JobContext(v1::CreateAttempt order, const WorkerFacts& worker, const Variables& secrets)
    : fixed_(fix(std::move(order), worker, secrets)) {
  for (const auto& [name, value] : secrets) masks_.push_back(value);

  const auto take = [this](bool written, const v1::Template& source, Environment& into) {
    if (!written || !setup_error_.empty()) return;
    auto variables = formats::evaluate_variables(source, scope(0, {}));
    if (!variables) setup_error_ = describe(variables.error());
    for (auto& [name, value] : variables.value_or(Variables())) into[name] = std::move(value);
  };
  const v1::Assignment& job = assignment();
  take(job.has_workflow_env(), job.workflow_env(), env_);
  take(job.body().has_env(), job.body().env(), env_);
  take(job.has_workflow_run_defaults(), job.workflow_run_defaults(), run_defaults_);
  take(job.body().has_run_defaults(), job.body().run_defaults(), run_defaults_);
}

std::string JobContext::step_file(uint32_t step, std::string_view kind) { return fmt::format("{}-{}", step, kind); }

std::string JobContext::event_json() const {
  return formats::to_json(*fixed_->scope.contexts.find("github")->find("event"), true);
}

std::string JobContext::run_default(const std::string& key) const {
  const auto found = run_defaults_.find(key);
  return found == run_defaults_.end() ? "" : found->second;
}

std::string JobContext::describe(const formats::Diagnostic& error) const {
  return formats::describe(assignment().run().path(), error);
}

Value JobContext::github(uint32_t number) const {
  const Value& fixed = *fixed_->scope.contexts.find("github");
  if (number == 0) return fixed;
  Value::Object github = fixed.as_object();
  github.set("action", action_name(assignment().body(), number));
  for (const std::string_view kind : kStepFiles) github.set(std::string(kind), file_path(step_file(number, kind)));
  return github;
}

formats::Scope JobContext::scope(uint32_t number, const v1::Standing& standing, const Variables& step_env) const {
  formats::Scope scope = fixed_->scope;
  scope.cancelled = standing.cancelled();
  scope.failure = standing.failed() && !scope.cancelled;
  scope.success = !scope.failure && !scope.cancelled;

  Value::Object env = Value::Object::case_sensitive();
  for (const auto& [name, value] : env_) env.set(name, value);
  for (const auto& [name, value] : step_env) env.set(name, value);
  Value::Object job;
  job.set("status", scope.cancelled ? "cancelled" : scope.failure ? "failure" : "success");

  scope.contexts.set("github", github(number));
  scope.contexts.set("env", std::move(env));
  scope.contexts.set("job", std::move(job));
  scope.contexts.set("steps", steps_);
  return scope;
}

Environment JobContext::environment(uint32_t number, const Variables& step_env) const {
  Environment environment = fixed_->worker.environment;
  environment.try_emplace("HOME", sandbox().home());
  environment.try_emplace("USER", sandbox().user());
  environment.try_emplace("LOGNAME", sandbox().user());
  environment["CI"] = "true";
  for (const auto& [name, value] : env_) environment[name] = value;
  for (const auto& [name, value] : step_env) environment[name] = value;

  std::string& path = environment["PATH"];
  for (const std::string& directory : paths_) path.insert(0, path.empty() ? directory : directory + ':');

  // These come last because a workflow cannot change them.
  environment["GITHUB_ACTIONS"] = "true";
  const Value step_github = github(number);
  for (const auto& [key, value] : step_github.as_object()) {
    if (value.is_primitive() && key != "token") environment[variable_name("github", key)] = formats::to_text(value);
  }
  for (const auto& [key, value] : fixed_->scope.contexts.find("runner")->as_object()) {
    environment[variable_name("runner", key)] = value.as_string();
  }
  return environment;
}

bool JobContext::allows_insecure_commands(const formats::Scope& scope) {
  const Value* opt_in = scope.contexts.find("env")->find("ACTIONS_ALLOW_UNSECURE_COMMANDS");
  return opt_in != nullptr && formats::equal_ignoring_case(opt_in->as_string(), "true");
}

std::expected<void, std::string> JobContext::absorb(uint32_t number, const v1::ProcessResult& result,
                                                    bool insecure_allowed) {
  ran_a_process_ = ran_a_process_ || result.ending() == v1::ProcessResult::EXITED;
  if (formats::is_checkout(step(number).uses())) {
    outputs_.set("ref", assignment().run().origin().ref());
    outputs_.set("commit", assignment().run().origin().sha());
  }

  std::expected<void, std::string> outcome;
  for (const v1::WorkflowCommand& command : result.commands()) {
    if (auto taken = absorb(command, insecure_allowed); !taken) outcome = std::move(taken);
  }

  for (const v1::SandboxFile& file : result.files()) {
    if (file.name() == step_file(number, "path")) {
      for (const std::string& directory : formats::parse_path_file(file.content())) add_path(directory);
    }
    const bool is_env = file.name() == step_file(number, "env");
    if (!is_env && file.name() != step_file(number, "output")) continue;
    auto variables = formats::parse_environment_file(file.content());
    if (!variables)
      outcome = std::unexpected(fmt::format("GITHUB_{}: {}", is_env ? "ENV" : "OUTPUT", variables.error()));
    for (auto& [name, value] : variables.value_or(Variables())) {
      is_env ? set_variable(name, std::move(value)) : outputs_.set(name, std::move(value));
    }
  }
  return outcome;
}

std::expected<void, std::string> JobContext::absorb(const v1::WorkflowCommand& command, bool insecure_allowed) {
  const std::string& verb = command.name();
  const std::string name = property_of(command, "name");
  if ((verb == "set-env" || verb == "add-path") && !insecure_allowed) {
    return std::unexpected(fmt::format("the {} command is disabled; write to $GITHUB_ENV or $GITHUB_PATH", verb));
  }
  if ((verb == "set-output" || verb == "set-env") && name.empty()) {
    return std::unexpected(fmt::format("the {} command needs a name", verb));
  }
  if (verb == "add-mask") masks_.push_back(command.value());
  if (verb == "set-output") outputs_.set(name, command.value());
  if (verb == "set-env") set_variable(name, command.value());
  if (verb == "add-path") add_path(command.value());
  return {};
}

// GitHub keeps one step from making later Node.js actions load its code.
void JobContext::set_variable(const std::string& name, std::string value) {
  if (!formats::equal_ignoring_case(name, "NODE_OPTIONS")) env_[name] = std::move(value);
}

void JobContext::add_path(const std::string& directory) {
  std::erase(paths_, directory);
  paths_.push_back(directory);
}

void JobContext::end_step(const v1::Step& step) {
  ended_steps_ = step.number();
  Value::Object entry;
  entry.set("outputs", std::exchange(outputs_, {}));
  entry.set("outcome", status_word(step.outcome()));
  entry.set("conclusion", status_word(step.conclusion()));
  if (const std::string& id = this->step(step.number()).id(); !id.empty()) steps_.set(id, std::move(entry));
}

}  // namespace troupe::actors
