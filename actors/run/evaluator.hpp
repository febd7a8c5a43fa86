#pragma once

#include <expected>
#include <optional>
#include <string>

#include "actors/run/tables.hpp"
#include "formats/workflow/evaluate.hpp"
#include "formats/workflow/matrix.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {

// An error is the reason why a job or its run fails, with the position in the workflow.
template <class T>
using Evaluated = std::expected<T, std::string>;

// Gives the expressions that a coordinator evaluates their values, from a run's rows. For one turn.
class Evaluator {
 public:
  struct Grouping {
    std::string address;
    v1::JoinGroup join;
  };
  struct Launch {
    v1::CreateJob order;
    bool continue_on_error = false;
  };

  Evaluator(const v1::RunState& state, const Turn& turn) : state_(state), turn_(turn) {}

  Evaluated<std::string> run_name();
  Evaluated<std::optional<Grouping>> run_group();

  Evaluated<bool> condition(uint32_t spec, const v1::SpecProgress& progress);
  Evaluated<v1::Strategy> strategy(uint32_t spec);

  // The name as written, for a spec that is not expanded.
  static std::string plain_name(const v1::JobSpec& spec);
  // A name that cannot be evaluated is the plain one here, and an error in `launch`.
  std::string leg_name(LegId id, const v1::SpecProgress& progress, const formats::Leg& leg);
  Evaluated<Launch> launch(LegId id, const v1::SpecProgress& progress, const std::string& name);
  v1::Assignment assignment(LegId id, const v1::SpecProgress& progress);

 private:
  struct Focus {
    uint32_t index = 0;
    v1::JobSpec spec;
    Evaluated<formats::Value> needs;  // As its legs see them.
  };

  const v1::RunPlan& plan();
  const Focus& focus(uint32_t spec);
  Evaluated<formats::Value> needs_context(uint32_t spec) const;
  formats::Value stored_matrix(LegId id) const;
  formats::Value::Object leg_contexts(LegId id, const v1::SpecProgress& progress, formats::Value matrix);
  formats::Scope scope_with(const formats::Value::Object& contexts);
  Evaluated<formats::Scope> spec_scope(uint32_t spec);
  Evaluated<std::optional<Grouping>> grouping(const v1::Template& source, const formats::Scope& scope,
                                              std::string title);
  std::unexpected<std::string> located(const formats::Diagnostic& error);

  const v1::RunState& state_;
  const Turn& turn_;
  std::optional<v1::RunPlan> plan_;
  std::optional<formats::Scope> run_scope_;
  std::optional<Focus> focus_;  // The last spec asked about. Its needs have ended, so they no longer change.
};

}  // namespace troupe::actors
