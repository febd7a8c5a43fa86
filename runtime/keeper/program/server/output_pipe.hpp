#pragma once

#include <sys/types.h>

#include <optional>

#include "runtime/keeper/program/server/event_loop.hpp"
#include "runtime/keeper/program/server/output_filter.hpp"

namespace troupe::keeper {

// Reads an operation's standard output and error into a filter, until its last process has closed them.
class OutputPipe {
 public:
  OutputPipe(std::uint32_t operation, SecretSet& secrets, LogWriter& log) : filter_(operation, secrets, log) {}

  // Gives the end to write to. It belongs to `owner`, who can then open it again as /dev/stdout.
  Fallible<Descriptor> open(EventLoop& loop, uid_t owner);

  // Logs everything that has been written so far.
  void drain();

  OutputFilter& filter() { return filter_; }

 private:
  std::size_t read_once();

  OutputFilter filter_;
  Descriptor pipe_;
  Descriptor keep_open_;  // Until `drain`, so that the end of a step wakes the keeper once rather than twice.
  std::optional<EventLoop::Watch> watch_;
  bool enlarged_ = false;
};

}  // namespace troupe::keeper
