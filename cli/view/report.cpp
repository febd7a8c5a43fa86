#include "cli/view/report.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/view/text.hpp"
#include "formats/expression/value.hpp"

namespace troupe::cli {
namespace {

using std::chrono::milliseconds;

Cell status_cell(v1::Status status) { return marked(status, word_of(status)); }

Cell status_cell(const v1::Job& job) {
  if (job.attempt() <= 1) return status_cell(job.status());
  return marked(job.status(), fmt::format("{}, attempt {}", word_of(job.status()), job.attempt()));
}

std::string_view branch_of(std::string_view ref) {
  static constexpr std::string_view kBranches = "refs/heads/";
  return ref.starts_with(kBranches) ? ref.substr(kBranches.size()) : ref;
}

std::vector<Cell> step_row(const v1::Step& step, Time now) {
  std::string remark = step.reason();
  if (remark.empty() && step.exit_code() != 0) remark = fmt::format("exit code {}", step.exit_code());
  if (step.outcome() != step.conclusion()) remark += " (continue-on-error)";
  return {marked(step.outcome(), step.name()), {elapsed_text(step, now), Colour::kDim}, {remark}};
}

std::vector<Cell> annotation_row(const v1::Annotation& annotation) {
  const auto property = [&](std::string_view name) {
    const auto found = std::ranges::find(annotation.properties(), name, &v1::Variable::name);
    return found == annotation.properties().end() ? std::string() : found->value();
  };
  std::string place = property("file");
  if (!place.empty() && !property("line").empty()) place += ":" + property("line");
  const Colour colour = annotation.level() == "error" ? Colour::kRed : Colour::kYellow;
  return {{annotation.level(), colour}, {place}, {property("title"), Colour::kBold}, {annotation.message()}};
}

}  // namespace

std::string render_runs(std::span<const v1::Run> runs, Time now, const Palette& palette) {
  Table table({"RUN", "STATUS", "NAME", "REPOSITORY", "BRANCH", "CREATED", "TIME"});
  for (const v1::Run& run : runs) {
    table.add({{run.id()},
               status_cell(run.status()),
               {run.name()},
               {run.origin().repository()},
               {std::string(branch_of(run.origin().ref()))},
               {age_text(run.created_unix_ms(), now)},
               {elapsed_text(run, now)}});
  }
  return table.render(palette);
}

std::string render_run(const v1::Run& run, std::span<const v1::Job* const> jobs, Time now, const Palette& palette) {
  Table title;
  title.add({{run.name(), Colour::kBold}, status_cell(run.status()), {explanation_of(run)}});

  Table facts;
  add_fact(facts, "Run", run.attempt() > 1 ? fmt::format("{}, attempt {}", run.id(), run.attempt()) : run.id());
  add_fact(facts, "Workflow", fmt::format("{} on {}", run.workflow(), run.event()));
  add_fact(facts, "Repository", run.origin().repository());
  add_fact(facts, "Branch", std::string(branch_of(run.origin().ref())));
  add_fact(facts, "Commit", run.origin().sha());
  add_fact(facts, "Actor", run.origin().actor());
  add_fact(facts, "Created", age_text(run.created_unix_ms(), now));
  add_fact(facts, "Time", elapsed_text(run, now));
  add_fact(facts, "Jobs", counts_text(run.counts()));

  Table table({"JOB", "STATUS", "NODE", "TIME", "REASON"});
  for (const v1::Job* job : jobs) {
    table.add({{job->name()}, status_cell(*job), {job->node()}, {elapsed_text(*job, now)}, {explanation_of(*job)}});
  }
  return title.render(palette) + facts.render(palette) + "\n" + table.render(palette);
}

std::string render_job(const v1::Job& job, const v1::JobDetail& detail, Time now, const Palette& palette,
                       uint32_t earlier_attempt) {
  Table title;
  title.add({{job.name(), Colour::kBold}, status_cell(job), {explanation_of(job)}});

  Table facts;
  add_fact(facts, "Job", job.id());
  add_fact(facts, "Node", job.node());
  add_fact(facts, "Time", elapsed_text(job, now));

  Table steps;
  Table annotations;
  std::string summary;
  for (const v1::Step& step : detail.steps()) {
    steps.add(step_row(step, now));
    for (const v1::Annotation& annotation : step.annotations()) annotations.add(annotation_row(annotation));
    summary += printable_lines(step.summary());
  }
  Table outputs;
  for (const v1::Variable& output : detail.outputs()) outputs.add({{output.name()}, {output.value()}});

  const std::string heading = earlier_attempt == 0 ? "Steps" : fmt::format("Steps of attempt {}", earlier_attempt);
  return title.render(palette) + facts.render(palette) + section(heading, steps.render(palette), palette) +
         section("Annotations", annotations.render(palette), palette) +
         section("Outputs", outputs.render(palette), palette) + section("Summary", summary, palette);
}

std::string render_actors(std::span<const v1::Actor> actors, const Palette& palette) {
  Table table({"ADDRESS", "ROLE", "ACTIVE"});
  for (const v1::Actor& actor : actors) table.add({{actor.address()}, {actor.role()}, {actor.active() ? "yes" : "no"}});
  return table.render(palette);
}

std::string render_actor(const v1::Actor& actor, const Palette& palette) {
  Table title;
  title.add({{actor.address(), Colour::kBold}, {actor.role()}, {actor.active() ? "active" : "not active"}});

  Table timers;
  for (const v1::Actor::Timer& timer : actor.timers()) {
    timers.add({{timer.name()}, {"due in " + duration_text(milliseconds(timer.due_in_ms()))}});
  }
  Table effects;
  for (const v1::Actor::Effect& effect : actor.effects()) {
    effects.add({{std::to_string(effect.operation())},
                 {effect.type()},
                 {effect.failures() == 0 ? "" : fmt::format("failures: {}", effect.failures()), Colour::kRed},
                 {effect.last_error()}});
  }
  const auto state = formats::parse_json(actor.state_json());
  return title.render(palette) +
         section("State", printable_lines(state ? formats::to_json(*state, true) : actor.state_json()), palette) +
         section("Timers", timers.render(palette), palette) + section("Effects", effects.render(palette), palette);
}

std::string render_dead_letters(const v1::ListDeadLettersResponse& list, Time now, const Palette& palette) {
  Table table({"ID", "FROM", "TO", "TYPE", "PARKED", "HELD BACK", "ERROR"});
  for (const v1::DeadLetter& letter : list.letters()) {
    table.add({{letter.id()},
               {letter.from()},
               {letter.to()},
               {letter.type()},
               {age_text(letter.parked_unix_ms(), now)},
               {std::to_string(letter.held_back())},
               {letter.error(), Colour::kRed}});
  }
  return table.render(palette);
}

}  // namespace troupe::cli
