// A concurrency group lets one run or job go at a time. It exists while it has members.
#include <fmt/core.h>

#include <algorithm>

#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/group.pb.h"

namespace troupe::actors {
namespace {

constexpr int kMaxPending = 100;  // With `queue: max`.

class Group : public Entity<v1::GroupState> {
 public:
  void on(const v1::JoinGroup& join, Turn& turn) {
    auto& members = *state_.mutable_members();
    state_.set_name(join.name());
    if (join.queue_max() && members.size() > kMaxPending) {
      return supersede(turn.sender(), fmt::format("already has {} waiting", kMaxPending), turn);
    }

    if (!members.empty()) {
      const std::string why = fmt::format("took {} instead", join.title());
      if (join.cancel_in_progress()) supersede(Address(members[0].address()), why, turn);
      for (; !join.queue_max() && members.size() > 1; members.RemoveLast()) {
        supersede(Address(members.rbegin()->address()), why, turn);
      }
    }

    v1::GroupState::Member& member = *members.Add();
    member.set_address(turn.sender().text());
    member.set_title(join.title());
    inform(members.size() - 1, turn);
  }

  void on(const v1::LeaveGroup& /*leave*/, Turn& turn) { remove(turn.sender().text(), turn); }

  // The member fails, and the message may have been its leaving.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (dropped.letter().to() == turn.self().text()) remove(dropped.letter().from(), turn);
  }

 private:
  void remove(const std::string& address, Turn& turn) {
    auto& members = *state_.mutable_members();
    const auto member = std::ranges::find(members, address, &v1::GroupState::Member::address);
    if (member == members.end()) return;
    const bool held = member == members.begin();
    members.erase(member);

    if (members.empty()) return turn.erase();
    for (int place = 0; held && place < members.size(); ++place) inform(place, turn);
  }

  void inform(int place, Turn& turn) const {
    Address member(state_.members(place).address());
    if (place == 0) return turn.send(std::move(member), v1::GroupGranted());
    v1::GroupBusy busy;
    busy.set_reason(fmt::format("concurrency group '{}' is held by {}", state_.name(), state_.members(0).title()));
    turn.send(std::move(member), std::move(busy));
  }

  void supersede(Address member, std::string_view why, Turn& turn) const {
    v1::Superseded superseded;
    superseded.set_reason(fmt::format("concurrency group '{}' {}", state_.name(), why));
    turn.send(std::move(member), std::move(superseded));
  }
};

}  // namespace

Kind group_kind() {
  return Declare<Group>("group").created_by<v1::JoinGroup>().handles<v1::LeaveGroup, v1::MessageDropped>();
}

}  // namespace troupe::actors
