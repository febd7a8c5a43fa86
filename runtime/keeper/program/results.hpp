#pragma once

#include <chrono>
#include <csignal>
#include <string_view>

#include "proto/keeper.pb.h"

namespace troupe::keeper {

inline constexpr int kKilledExitCode = 128 + SIGKILL;

inline std::int64_t now_unix_ms() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(system_clock::now().time_since_epoch()).count();
}

// The first error is the one that is told.
inline void add_error(v1::ProcessResult& result, std::string_view error) {
  if (result.error().empty()) result.set_error(std::string(error));
}

inline v1::ProcessResult make_result(v1::ProcessResult::Ending ending, int exit_code, std::string_view error = {}) {
  v1::ProcessResult result;
  result.set_ending(ending);
  result.set_exit_code(exit_code);
  add_error(result, error);
  return result;
}

// With the exit code that a shell gives for a command that it cannot find.
inline v1::ProcessResult not_run(std::string_view error) { return make_result(v1::ProcessResult::NOT_RUN, 127, error); }

inline v1::KeeperReply done_reply() {
  v1::KeeperReply reply;
  reply.set_done(true);
  return reply;
}

inline v1::KeeperReply error_reply(std::string_view message, v1::KeeperError::Code code = v1::KeeperError::FAILED) {
  v1::KeeperReply reply;
  reply.mutable_error()->set_code(code);
  reply.mutable_error()->set_message(std::string(message));
  return reply;
}

inline v1::KeeperReply result_reply(const v1::ProcessResult& result) {
  v1::KeeperReply reply;
  *reply.mutable_result() = result;
  return reply;
}

}  // namespace troupe::keeper
