// A run's rows. A spec is stored in parts, so that reading one part never costs the size of another.
#pragma once

#include <string>

#include "actors/kinds.hpp"
#include "proto/run.pb.h"

namespace troupe::actors {

inline constexpr Table<v1::RunPlan> kPlan{"plan"};  // One row, with an empty key.

// By spec.
inline constexpr Table<v1::JobSpec> kSpecs{"specs"};
inline constexpr Table<v1::Template> kStrategySources{"sources"};
inline constexpr Table<v1::SpecList> kNeeds{"needs"};
inline constexpr Table<v1::SpecList> kDependants{"dependants"};
inline constexpr Table<v1::SpecProgress> kProgress{"progress"};
inline constexpr Table<v1::Strategy> kStrategies{"strategies"};  // While it is being expanded.
inline constexpr Table<v1::SpecOutputs> kOutputs{"outputs"};

// By spec and leg.
inline constexpr Table<v1::JobRow> kJobs{"jobs"};
inline constexpr Table<v1::JobRow> kFormerJobs{"former"};  // Empty. Legs that only an earlier attempt had.
inline constexpr Table<v1::LegMatrix> kMatrices{"matrices"};

inline constexpr Table<v1::JobChange> kChanges{"changes"};  // Numbered from 1, without gaps.
inline constexpr Table<v1::Task> kAgenda{"agenda"};         // A stack, by depth.

struct LegId {
  uint32_t spec = 0;
  uint32_t leg = 0;

  static LegId from_key(std::string_view key) {
    const uint64_t packed = entity::from_ordered(key);
    return {static_cast<uint32_t>(packed >> 32), static_cast<uint32_t>(packed)};
  }
  std::string key() const { return ordered(uint64_t{spec} << 32 | leg); }
  // Job.id
  std::string text() const { return std::to_string(spec + 1) + '.' + std::to_string(leg + 1); }
};

inline bool has_ended(v1::Status status) { return status != v1::STATUS_QUEUED && status != v1::STATUS_RUNNING; }

}  // namespace troupe::actors
