#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "proto/keeper.pb.h"
#include "runtime/keeper/masking/secret_set.hpp"
#include "runtime/keeper/program/server/grounds.hpp"
#include "runtime/keeper/program/server/holder_pool.hpp"
#include "runtime/keeper/program/server/output_pipe.hpp"

namespace troupe::keeper {

using Respond = std::function<void(v1::KeeperReply)>;

// What all sandboxes share.
struct Facilities {
  const v1::KeeperSettings& settings;
  EventLoop& loop;
  HolderPool& holders;
  Grounds& grounds;
};

// One job's operations, masks and log. Its processes run under a holder, which it takes when it needs one.
// The methods answer the requests of the same names, now or later.
class Sandbox final : HolderListener {
 public:
  // `saved` is what `suspend` wrote, or empty for a new sandbox.
  Sandbox(const Facilities& facilities, std::string name, Plot plot, LogWriter log, const v1::LedgerEntry& saved);

  // Has a holder enter the sandbox now, while the node is still committing the job's start.
  void get_ready();
  void start(v1::ProcessStart& start, Respond respond);
  void attach(std::uint32_t operation, Respond respond);
  void stop(const v1::ProcessStop& stop);
  v1::KeeperReply write(const v1::LogWrite& write);
  void hash(const v1::FilesHash& hash, Respond respond);
  void close(std::function<void()> closed);
  const LogWriter& log() const { return log_; }

  const Plot& plot() const { return plot_; }
  bool has_processes() const;

  // Saves all that the next keeper needs to continue, when there are no processes.
  bool suspend(const std::string& instance);

 private:
  struct Operation {
    std::int64_t started_unix_ms = 0;
    std::unique_ptr<OutputPipe> output;
    std::optional<v1::ProcessResult> result;
    std::vector<Respond> waiters;
  };

  void on_holder_event(v1::HolderEvent& event) override;
  void on_holder_lost() override;

  Fallible<> ask_holder(v1::HolderRequest& request, std::vector<Descriptor> descriptors = {});
  Fallible<> launch(v1::ProcessStart& start, Operation& operation);
  void furnish(const v1::ProcessStart& start);
  void finish(std::uint32_t id, v1::ProcessResult result);
  void release_holder(bool reusable);
  void complete_close();

  const Facilities facilities_;
  const std::string name_;
  Plot plot_;
  bool furnished_;
  LogWriter log_;
  SecretSet secrets_;
  std::set<std::string> keys_;
  std::set<std::uint32_t> early_stops_;
  std::map<std::uint32_t, Operation> operations_;
  std::map<std::string, std::string> files_;  // Those that live in a holder's memory, to give to the next holder.

  std::unique_ptr<HolderProcess> holder_;
  bool holder_busy_ = false;
  std::map<std::uint64_t, Respond> hashes_;
  std::uint64_t hash_count_ = 0;

  bool closed_;  // From the first request to close.
  std::vector<std::function<void()>> close_waiters_;
  std::optional<EventLoop::Timer> close_deadline_;
};

}  // namespace troupe::keeper
