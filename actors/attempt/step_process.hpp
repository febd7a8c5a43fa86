// What to start for a step: its script, or the built-in checkout.
#pragma once

#include <expected>
#include <string>

#include "actors/attempt/job_context.hpp"
#include "storage/blob_store.hpp"

namespace troupe::actors {

void add_record(v1::LogWrite& write, v1::LogRecord::Kind kind, uint32_t step, std::string text);

// The step's `name` or, like GitHub, "Run" and the start of what it runs. Not masked.
std::expected<std::string, std::string> step_name(const JobContext& job, uint32_t number, const formats::Scope& scope);
// The same without evaluating anything.
std::string written_step_name(const v1::StepSpec& step);

// Its preamble holds the note that says what runs.
std::expected<v1::ProcessStart, std::string> step_process(const JobContext& job, uint32_t number,
                                                          const formats::Scope& scope, const Variables& step_env,
                                                          const storage::BlobStore& blobs);

}  // namespace troupe::actors
