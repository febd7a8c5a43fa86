#pragma once

#include <cstddef>
#include <memory>

#include "cli/console.hpp"
#include "cli/view/board.hpp"
#include "proto/admin.pb.h"

namespace troupe::cli {

enum class LogFormat {
  kRaw,       // What the steps wrote, and nothing else.
  kJson,      // An object for each line.
  kInline,    // For reading, all on standard output.
  kProgress,  // For reading, with Troupe's own words on standard error.
};

// Prints the logs of a board's jobs, which it knows by their indexes. Pages of different jobs may come in any order.
class LogPrinter {
 public:
  virtual ~LogPrinter() = default;

  virtual void print(size_t job, const v1::LogPage& page) = 0;

  // The log so far has ended, and that of the job's next attempt follows.
  virtual void retry(size_t job, uint32_t next_attempt) = 0;

  // No more of the job's log will come.
  virtual void finish(size_t job) = 0;
};

// The board and the console must outlive the printer.
std::unique_ptr<LogPrinter> make_log_printer(LogFormat format, const Board& board, Console& console);

}  // namespace troupe::cli
