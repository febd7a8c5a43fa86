// An attempt's rows, which its effects read too.
#pragma once

#include "proto/worker.pb.h"
#include "runtime/entity/rows.hpp"

namespace troupe::actors {

inline constexpr entity::Table<v1::CreateAttempt> kAttemptOrder{"order"};  // One row, with an empty key.
inline constexpr entity::Table<v1::StepResult> kStepResults{"steps"};      // By number.

}  // namespace troupe::actors
