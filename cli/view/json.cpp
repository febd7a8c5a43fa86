#include "cli/view/json.hpp"

#include "cli/view/status.hpp"

namespace troupe::cli {
namespace {

Json json_variables(const google::protobuf::RepeatedPtrField<v1::Variable>& variables) {
  Json::Object object;
  for (const v1::Variable& variable : variables) object.set(variable.name(), variable.value());
  return object;
}

Json json_counts(const v1::JobCounts& counts) {
  return json_object({{"queued", json_number(counts.queued())},
                      {"running", json_number(counts.running())},
                      {"success", json_number(counts.success())},
                      {"failure", json_number(counts.failure())},
                      {"cancelled", json_number(counts.cancelled())},
                      {"skipped", json_number(counts.skipped())}});
}

}  // namespace

Json json_object(std::initializer_list<Json::Object::Member> members) {
  Json::Object object;
  for (const auto& [key, value] : members) object.set(key, value);
  return object;
}

Json json_time(int64_t unix_ms) { return unix_ms == 0 ? Json() : json_number(unix_ms); }

Json json_texts(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return Json::Array(texts.begin(), texts.end());
}

Json json_of(const v1::Run& run) {
  return json_object({{"id", run.id()},
                      {"status", word_of(run.status())},
                      {"name", run.name()},
                      {"workflow", run.workflow()},
                      {"event", run.event()},
                      {"repository", run.origin().repository()},
                      {"ref", run.origin().ref()},
                      {"sha", run.origin().sha()},
                      {"actor", run.origin().actor()},
                      {"attempt", json_number(run.attempt())},
                      {"waiting_reason", run.waiting_reason()},
                      {"reason", run.reason()},
                      {"counts", json_counts(run.counts())},
                      {"created_unix_ms", json_time(run.created_unix_ms())},
                      {"started_unix_ms", json_time(run.started_unix_ms())},
                      {"ended_unix_ms", json_time(run.ended_unix_ms())}});
}

Json json_of(const v1::Job& job) {
  return json_object({{"id", job.id()},
                      {"spec", job.spec()},
                      {"name", job.name()},
                      {"status", word_of(job.status())},
                      {"node", job.node()},
                      {"waiting_reason", job.waiting_reason()},
                      {"reason", job.reason()},
                      {"labels", json_texts(job.labels())},
                      {"exclusions", json_texts(job.exclusions())},
                      {"continue_on_error", job.continue_on_error()},
                      {"run_attempt", json_number(job.run_attempt())},
                      {"attempt", json_number(attempt_of(job))},
                      {"started_unix_ms", json_time(job.started_unix_ms())},
                      {"ended_unix_ms", json_time(job.ended_unix_ms())}});
}

Json json_of(const v1::Job& job, const v1::JobDetail& detail) {
  Json::Object object = json_of(job).as_object();
  object.set("steps", json_array(detail.steps()));
  object.set("outputs", json_variables(detail.outputs()));
  return object;
}

Json json_of(const v1::Step& step) {
  return json_object({{"number", json_number(step.number())},
                      {"name", step.name()},
                      {"outcome", word_of(step.outcome())},
                      {"conclusion", word_of(step.conclusion())},
                      {"exit_code", json_number(step.exit_code())},
                      {"reason", step.reason()},
                      {"summary", step.summary()},
                      {"annotations", json_array(step.annotations())},
                      {"started_unix_ms", json_time(step.started_unix_ms())},
                      {"ended_unix_ms", json_time(step.ended_unix_ms())}});
}

Json json_of(const v1::Annotation& annotation) {
  return json_object({{"level", annotation.level()},
                      {"message", annotation.message()},
                      {"properties", json_variables(annotation.properties())}});
}

Json json_of(const v1::Actor& actor) {
  return json_object({{"address", actor.address()}, {"role", actor.role()}, {"active", actor.active()}});
}

Json json_of(const v1::Actor::Timer& timer) {
  return json_object({{"name", timer.name()}, {"due_in_ms", json_number(timer.due_in_ms())}});
}

Json json_of(const v1::Actor::Effect& effect) {
  return json_object({{"operation", json_number(effect.operation())},
                      {"type", effect.type()},
                      {"failures", json_number(effect.failures())},
                      {"last_error", effect.last_error()}});
}

Json json_of(const v1::DeadLetter& letter) {
  return json_object({{"id", letter.id()},
                      {"from", letter.from()},
                      {"to", letter.to()},
                      {"type", letter.type()},
                      {"error", letter.error()},
                      {"held_back", json_number(letter.held_back())},
                      {"parked_unix_ms", json_time(letter.parked_unix_ms())}});
}

std::string json_line(const Json& value) { return formats::to_json(value) + '\n'; }

std::string json_line(const v1::Run& run, std::span<const v1::Job* const> jobs) {
  std::string line = formats::to_json(json_of(run));
  line.pop_back();
  line += R"(,"jobs":[)";
  for (const v1::Job* job : jobs) line.append(job == jobs.front() ? "" : ",").append(formats::to_json(json_of(*job)));
  return line.append("]}\n");
}

}  // namespace troupe::cli
