#pragma once

#include <map>
#include <memory>
#include <string>

#include "proto/keeper.pb.h"
#include "runtime/keeper/program/server/job_users.hpp"
#include "runtime/keeper/program/server/sandbox.hpp"

namespace troupe::keeper {

// One keeper instance and the sandboxes that it owns. It answers every request.
class Registry {
 public:
  // Continues the instance of a keeper that exited cleanly, if one did. There is no other thread yet.
  Registry(EventLoop& loop, const v1::KeeperSettings& settings);

  void handle(v1::KeeperRequest& request, Respond respond);

  bool has_processes() const;
  // Saves the instance for the next keeper, when there are no processes.
  void suspend();

  void remove_all();
  bool empty() const { return sandboxes_.empty(); }

 private:
  Registry(EventLoop& loop, const v1::KeeperSettings& settings, Fallible<> privileged);

  v1::KeeperReply facts() const;
  v1::KeeperReply open(const std::string& name);
  Fallible<> create(const std::string& name);
  Fallible<> adopt(const std::string& name, const Plot& plot, const v1::LedgerEntry& saved);
  void restore();
  void remove(const std::string& name, const Respond& respond);
  void forget(const std::string& name);
  v1::KeeperReply answer_for_other_instance(const v1::KeeperRequest& request) const;
  Sandbox* find(const std::string& name) const;

  const v1::KeeperSettings& settings_;
  EventLoop& loop_;
  std::string instance_;
  std::string refusal_;
  JobUsers users_;
  HolderPool holders_;
  Grounds grounds_;
  Background writeback_;
  std::map<std::string, std::unique_ptr<Sandbox>> sandboxes_;
};

}  // namespace troupe::keeper
