#pragma once

#include <chrono>
#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "cli/client.hpp"
#include "cli/console.hpp"
#include "cli/follow/log_printer.hpp"
#include "cli/follow/vigil.hpp"
#include "cli/view/board.hpp"

namespace troupe::cli {

struct FollowOptions {
  std::string run;
  std::string job;                // Only the jobs that answer to this.
  std::optional<LogFormat> logs;  // Raw logs come job after job, the others as they are written.
  bool progress = false;          // A live region on a terminal; elsewhere, why nothing runs.
  bool every_attempt = false;     // Also the logs of those that had been retried before the first look.
};

// Keeps up with a run: prints every byte of its logs once, and shows its progress. After the first look at the run,
// the work is in proportion to what changes and what runs.
class Follower {
 public:
  Follower(Client& client, Console& console, FollowOptions options);
  Follower(const Follower&) = delete;
  Follower& operator=(const Follower&) = delete;

  // Catches up, having waited for news for at most a second. Once standard output has failed, logs are skipped.
  Result<> advance();

  // The run, or the jobs asked for, have ended, and their logs are printed.
  bool finished() const;

  // Stops and fails if standard output does.
  Result<> follow_to_end();

  const Board& board() const { return board_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct OpenLog {
    size_t job;
    uint32_t run_attempt;
    uint32_t attempt;
    uint64_t offset = 0;
    bool complete = false;
    uint32_t stalls = 0;  // Reads in a row that brought nothing, since its attempt ended.
  };

  // The first log of a job that has not been opened.
  struct NextLog {
    uint32_t run_attempt;
    uint32_t attempt;
  };

  Result<> look();
  Result<> watch();
  std::chrono::milliseconds time_to_wait() const;
  void note(const google::protobuf::RepeatedPtrField<v1::Job>& jobs, bool from_first_attempt);
  Result<> read_logs();
  bool is_final(const OpenLog& log) const;
  Result<> read(OpenLog& log);
  void close(const OpenLog& log);
  void show_progress();

  Client& client_;
  Console& console_;
  Vigil vigil_;
  FollowOptions options_;
  bool live_;
  Board board_;
  std::unique_ptr<LogPrinter> printer_;
  std::optional<uint64_t> cursor_;
  bool run_ended_ = false;                         // And every change to its jobs has been seen.
  std::list<OpenLog> open_;                        // In the order in which the jobs started.
  std::unordered_map<size_t, NextLog> next_logs_;  // By job.
  Clock::time_point next_poll_;
  Clock::time_point next_frame_;
  std::optional<Clock::time_point> explain_at_;  // When to say why nothing has changed.
};

// Whether the job has started, and so has written a log.
bool has_log(const v1::Job& job);

}  // namespace troupe::cli
