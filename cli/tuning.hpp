#pragma once

namespace troupe::cli {

// Changes the defaults of libraries that cost this program dearly. Call it before any thread starts.
void tune_libraries();

}  // namespace troupe::cli
