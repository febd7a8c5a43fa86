#pragma once

#include <string>

#include "cli/view/board.hpp"
#include "cli/view/status.hpp"
#include "cli/view/style.hpp"

namespace troupe::cli {

// One frame of the live region: the running jobs, the waiting ones and the counts, within half the screen.
std::string render_progress(const Board& board, Time now, Screen screen, const Palette& palette);

// Why the run or its first few jobs wait, for where nothing can be redrawn.
std::string render_waiting(const Board& board, const Palette& palette);

}  // namespace troupe::cli
