#include "cli/follow/follower.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <thread>
#include <unordered_set>
#include <vector>

#include "cli/follow/selection.hpp"
#include "cli/view/progress.hpp"
#include "cli/view/status.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto kFrameInterval = 100ms;
constexpr auto kExplainAfter = 2s;
// At least half a minute of answers.
constexpr uint32_t kMaxStalls = 600;

// Running jobs are asked for output less often when there are many, which bounds the rate of calls.
std::chrono::milliseconds poll_interval(size_t open_logs) {
  return std::max<std::chrono::milliseconds>(50ms, 2ms * open_logs);
}

}  // namespace

Follower::Follower(Client& client, Console& console, FollowOptions options)
    : client_(client),
      console_(console),
      vigil_(client, console),
      options_(std::move(options)),
      live_(options_.progress && console.err_is_terminal() && !(options_.logs && console.out_is_pipe())) {
  if (options_.logs) printer_ = make_log_printer(*options_.logs, board_, console_);
}

Result<> Follower::advance() {
  if (const Result<> seen = cursor_ ? watch() : look(); !seen) return seen;
  if (const Result<> printed = read_logs(); !printed) return printed;
  if (options_.progress) show_progress();
  console_.flush();
  if (!console_.out_works()) open_.clear();
  return {};
}

bool Follower::finished() const {
  if (!cursor_ || !open_.empty()) return false;
  if (run_ended_ || options_.job.empty()) return run_ended_;
  // A job that is not there may yet come from a matrix.
  if (board_.size() == 0) return board_.run().counts().queued() == 0;
  return board_.running().empty() && board_.queued().empty();
}

Result<> Follower::follow_to_end() {
  while (!finished() && console_.out_works()) {
    if (const Result<> advanced = advance(); !advanced) return advanced;
  }
  return console_.flush_checked();
}

Result<> Follower::look() {
  const auto run = client_.get_whole_run(options_.run);
  if (!run) return std::unexpected(run.error());
  board_.set_run(run->run());
  cursor_ = run->cursor();
  run_ended_ = has_ended(run->run().status());
  note(run->jobs(), options_.every_attempt);
  return {};
}

Result<> Follower::watch() {
  // A run that has ended answers at once, though the end of a log may be yet to come.
  if (run_ended_) std::this_thread::sleep_for(time_to_wait());
  auto changes = client_.watch_run(options_.run, *cursor_, time_to_wait());
  while (changes) {
    board_.set_run(changes->run());
    cursor_ = changes->cursor();
    note(changes->jobs(), /*from_first_attempt=*/true);
    if (!changes->more()) break;
    changes = client_.watch_run(options_.run, *cursor_, 0ms);
  }
  if (!changes) return std::unexpected(changes.error());
  run_ended_ = has_ended(changes->run().status());
  return {};
}

std::chrono::milliseconds Follower::time_to_wait() const {
  const Clock::time_point now = Clock::now();
  Clock::time_point wake = run_ended_ && open_.empty() ? now : now + 1s;
  if (live_) wake = std::min(wake, next_frame_);
  if (!open_.empty()) wake = std::min(wake, next_poll_);
  return std::max(std::chrono::ceil<std::chrono::milliseconds>(wake - now), 0ms);
}

void Follower::note(const google::protobuf::RepeatedPtrField<v1::Job>& jobs, bool from_first_attempt) {
  std::vector<OpenLog> started;
  for (const v1::Job& job : jobs) {
    if (!answers_to(job, options_.job)) continue;
    explain_at_ = Clock::now() + kExplainAfter;
    const size_t index = board_.update(job);
    if (!printer_) continue;

    // An attempt may have come and gone between two looks.
    const NextLog first{job.run_attempt(), from_first_attempt ? 1 : attempt_of(job)};
    NextLog& next = next_logs_.try_emplace(index, first).first->second;
    if (next.run_attempt != job.run_attempt()) next = first;
    const uint32_t last = attempt_of(job) - (has_log(job) ? 0 : 1);
    for (; next.attempt <= last; ++next.attempt) started.push_back({index, next.run_attempt, next.attempt});
  }
  std::ranges::stable_sort(started, {}, [this](const OpenLog& log) { return board_.job(log.job).started_unix_ms(); });
  open_.insert(open_.end(), started.begin(), started.end());
}

Result<> Follower::read_logs() {
  const bool one_at_a_time = options_.logs == LogFormat::kRaw;
  const bool poll = Clock::now() >= next_poll_;
  std::unordered_set<size_t> unfinished;  // Jobs whose next attempts have to wait.
  for (auto log = open_.begin(); log != open_.end() && console_.out_works();) {
    const bool is_due = poll || (is_final(*log) && log->stalls == 0);
    if (is_due && !log->complete && !unfinished.contains(log->job)) {
      if (const Result<> done = read(*log); !done) return done;
    }
    if (is_final(*log) && (log->complete || log->stalls == kMaxStalls)) {
      close(*log);
      log = open_.erase(log);
    } else if (one_at_a_time) {
      break;
    } else {
      if (is_final(*log)) unfinished.insert(log->job);
      ++log;
    }
  }
  if (poll) next_poll_ = Clock::now() + poll_interval(one_at_a_time ? 1 : open_.size());
  return {};
}

bool Follower::is_final(const OpenLog& log) const {
  const v1::Job& job = board_.job(log.job);
  return run_ended_ || job.status() != v1::STATUS_RUNNING || job.run_attempt() != log.run_attempt ||
         attempt_of(job) != log.attempt;
}

// Only a log that says so is complete: after a failover, one that gives no more may just be behind.
Result<> Follower::read(OpenLog& log) {
  v1::ReadLogRequest request;
  *request.mutable_job() = request_for(options_.run, board_.job(log.job));
  request.mutable_job()->set_run_attempt(log.run_attempt);
  request.mutable_job()->set_attempt(log.attempt);
  request.set_offset(log.offset);
  bool exists = false;
  const Result<> done = client_.read_log(request, [&](const v1::LogPage& page) {
    for (const v1::LogEntry& entry : page.entries()) {
      if (entry.kind() == v1::LogEntry::STEP) board_.set_step(log.job, entry.data());
    }
    printer_->print(log.job, page);
    exists = true;
    log.offset = page.next_offset();
    log.complete = page.complete();
    return console_.out_works();
  });
  if (!done || !is_final(log)) return done;
  log.complete = log.complete || !exists;
  log.stalls = log.offset == request.offset() ? log.stalls + 1 : 0;
  return {};
}

void Follower::close(const OpenLog& log) {
  const v1::Job& job = board_.job(log.job);
  if (job.run_attempt() == log.run_attempt && attempt_of(job) > log.attempt) {
    printer_->retry(log.job, log.attempt + 1);
    board_.set_step(log.job, {});
  } else {
    printer_->finish(log.job);
  }
  if (!log.complete) console_.err(fmt::format("The end of the log of {} has not arrived.\n", printable(job.name())));
}

void Follower::show_progress() {
  const Clock::time_point now = Clock::now();
  if (finished()) {
    console_.set_live({});
  } else if (live_ && now >= next_frame_) {
    console_.set_live(render_progress(board_, wall_time(), console_.screen(), console_.err_palette()));
    next_frame_ = now + kFrameInterval;
  } else if (!live_ && board_.running().empty() && explain_at_ && now >= *explain_at_) {
    console_.err(render_waiting(board_, console_.err_palette()));
    explain_at_.reset();
  }
}

bool has_log(const v1::Job& job) {
  return job.status() == v1::STATUS_RUNNING || (has_ended(job.status()) && job.started_unix_ms() != 0);
}

}  // namespace troupe::cli
