// What the commands that only look print without `--json`.
#pragma once

#include <span>
#include <string>

#include "cli/view/status.hpp"
#include "cli/view/style.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

std::string render_runs(std::span<const v1::Run> runs, Time now, const Palette& palette);

std::string render_run(const v1::Run& run, std::span<const v1::Job* const> jobs, Time now, const Palette& palette);

// A job with its steps, annotations, outputs and summary, which may be those of an earlier attempt.
std::string render_job(const v1::Job& job, const v1::JobDetail& detail, Time now, const Palette& palette,
                       uint32_t earlier_attempt = 0);

std::string render_actors(std::span<const v1::Actor> actors, const Palette& palette);

std::string render_actor(const v1::Actor& actor, const Palette& palette);

std::string render_dead_letters(const v1::ListDeadLettersResponse& list, Time now, const Palette& palette);

}  // namespace troupe::cli
