#include "runtime/etcd/client.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "proto/etcd.pb.h"
#include "runtime/etcd/endpoints.hpp"

namespace troupe::etcd {
namespace {

namespace pb = etcdserverpb;
using namespace std::chrono_literals;
using Need = Endpoints::Need;
template <class T>
using Answer = Client::Answer<T>;

constexpr const char* kRange = "/etcdserverpb.KV/Range";
constexpr const char* kTxn = "/etcdserverpb.KV/Txn";
constexpr const char* kCompact = "/etcdserverpb.KV/Compact";
constexpr const char* kMemberList = "/etcdserverpb.Cluster/MemberList";
constexpr const char* kMemberAdd = "/etcdserverpb.Cluster/MemberAdd";
constexpr const char* kMemberPromote = "/etcdserverpb.Cluster/MemberPromote";
constexpr const char* kMemberUpdate = "/etcdserverpb.Cluster/MemberUpdate";
constexpr const char* kMemberRemove = "/etcdserverpb.Cluster/MemberRemove";
constexpr const char* kStatus = "/etcdserverpb.Maintenance/Status";
constexpr const char* kAlarm = "/etcdserverpb.Maintenance/Alarm";
constexpr const char* kDefragment = "/etcdserverpb.Maintenance/Defragment";
constexpr const char* kMoveLeader = "/etcdserverpb.Maintenance/MoveLeader";

constexpr auto kReadPatience = 250ms;
constexpr auto kUpkeepPatience = 1s;
constexpr auto kBulkPatience = 5s;

constexpr std::string_view kScheme = "https://";
constexpr size_t kNumberDigits = 16;

std::string head_key(const std::string& prefix) { return prefix + "head"; }
std::string entry_key(const std::string& prefix, uint64_t number) {
  return fmt::format("{}entry/{:0{}x}", prefix, number, kNumberDigits);
}

pb::RangeRequest head_request(const std::string& prefix, bool stale) {
  pb::RangeRequest request;
  request.set_key(head_key(prefix));
  request.set_serializable(stale);
  return request;
}

std::string value_of(const pb::RangeResponse& range) { return range.kvs().empty() ? "" : range.kvs(0).value(); }

void put(pb::RequestOp& operation, std::string key, const std::string& value) {
  operation.mutable_request_put()->set_key(std::move(key));
  operation.mutable_request_put()->set_value(value);
}

// Sends a request that changes something and whose answer says nothing.
Answer<void> order(Endpoints& endpoints, const char* method, const google::protobuf::MessageLite& request) {
  pb::Nothing response;
  const auto answered = endpoints.call_any(Need::quorum, {method, request, response, kUpkeepPatience});
  if (!answered) return std::unexpected(answered.error());
  return {};
}

// etcd's errors differ in their text more than in their code.
Answer<void> forgive(Answer<void> answer, std::string_view error) {
  return !answer && answer.error().contains(error) ? Answer<void>() : std::move(answer);
}

Answer<pb::StatusResponse> status_at(Endpoints& endpoints, const std::string& address) {
  pb::StatusResponse status;
  const auto answered = endpoints.call_at(address, {kStatus, pb::Nothing(), status, kReadPatience});
  if (!answered) return std::unexpected(answered.error());
  return status;
}

std::string own_address(const Endpoints& endpoints) {
  const std::vector<std::string> addresses = endpoints.addresses();
  return addresses.empty() ? "" : addresses.front();
}

pb::MemberRequest about(uint64_t id) {
  pb::MemberRequest request;
  request.set_id(id);
  return request;
}

}  // namespace

Client::Client(std::string prefix) : prefix_(std::move(prefix)), endpoints_(std::make_unique<Endpoints>()) {}
Client::~Client() = default;

void Client::set_access(Access access) { endpoints_->set_access(std::move(access)); }

Answer<std::string> Client::swap_head(const std::string& expected, const std::string& next, const Entry* entry,
                                      std::chrono::milliseconds patience) {
  pb::TxnRequest request;
  pb::Compare& guard = *request.add_compare();
  guard.set_key(head_key(prefix_));
  if (expected.empty()) {
    guard.set_version(0);
  } else {
    guard.set_target(pb::Compare::VALUE);
    guard.set_value(expected);
  }
  put(*request.add_success(), head_key(prefix_), next);
  if (entry != nullptr) put(*request.add_success(), entry_key(prefix_, entry->number), entry->bytes);
  *request.add_failure()->mutable_request_range() = head_request(prefix_, false);

  pb::TxnResponse response;
  if (auto answered = endpoints_->call_any(Need::quorum, {kTxn, request, response, patience}); !answered) {
    return answered;
  }
  if (response.succeeded()) return next;
  if (response.responses().empty()) return std::unexpected("etcd answered a transaction without its result");
  return value_of(response.responses(0).response_range());
}

Answer<std::string> Client::read_head() {
  pb::RangeResponse response;
  const auto answered =
      endpoints_->call_any(Need::stale_read, {kRange, head_request(prefix_, true), response, kReadPatience});
  return answered ? value_of(response) : answered;
}

Answer<std::vector<Client::Entry>> Client::read_entries(uint64_t first, uint64_t last) {
  constexpr int64_t kBytesPerRead = 2 << 20;
  constexpr int64_t kMostPerRead = 256;
  const int64_t limit = entries_per_read_;

  pb::RangeRequest request;
  request.set_key(entry_key(prefix_, first));
  request.set_range_end(entry_key(prefix_, last) + '\0');
  request.set_limit(limit);
  request.set_serializable(true);
  pb::RangeResponse response;
  // etcd limits a range by count alone, so the count follows the size of recent entries.
  const auto answered =
      endpoints_->call_any(Need::stale_read, {kRange, request, response, limit == 1 ? kBulkPatience : 500ms});
  if (!answered) {
    entries_per_read_ = std::max<int64_t>(limit / 8, 1);
    return std::unexpected(answered.error());
  }
  if (!response.kvs().empty()) {
    const auto fitting = static_cast<int64_t>(kBytesPerRead * response.kvs_size() / response.ByteSizeLong());
    entries_per_read_ = std::clamp<int64_t>(fitting, 1, std::min(2 * limit, kMostPerRead));
  }

  std::vector<Entry> entries;
  for (pb::KeyValue& found : *response.mutable_kvs()) {
    const std::string& key = found.key();
    Entry& entry = entries.emplace_back(0, std::move(*found.mutable_value()));
    if (key.size() != request.key().size()) return std::unexpected("etcd holds a foreign key under " + prefix_);
    std::from_chars(key.data() + key.size() - kNumberDigits, key.data() + key.size(), entry.number, 16);
  }
  return entries;
}

Answer<void> Client::check_fit() {
  pb::TxnRequest harmless;
  harmless.add_success()->mutable_request_delete_range()->set_key(prefix_ + "probe");
  if (auto committed = order(*endpoints_, kTxn, harmless); !committed) return committed;

  // A write of this size would stay in every member's memory. A read meets only the limit of etcd's gRPC server, which
  // lies a fixed margin above that of a write.
  constexpr size_t kGrpcMarginBytes = size_t{512} << 10;
  constexpr size_t kFramingBytes = 64;
  pb::RangeRequest large = head_request(prefix_, true);
  large.mutable_key()->resize(kMaxRequestBytes + kGrpcMarginBytes - kFramingBytes);
  pb::Nothing response;
  const auto answered = endpoints_->call_any(Need::stale_read, {kRange, large, response, kBulkPatience});
  if (answered) return {};
  return std::unexpected(
      fmt::format("{}; etcd needs --max-request-bytes={} or more", answered.error(), kMaxRequestBytes));
}

Answer<void> Client::trim(uint64_t last) {
  pb::TxnRequest request;
  pb::Compare& is_newest = *request.add_compare();
  is_newest.set_key(entry_key(prefix_, last + 1));
  is_newest.set_version(0);
  const auto delete_before = [&](pb::RequestOp& operation, uint64_t end) {
    operation.mutable_request_delete_range()->set_key(entry_key(prefix_, 0));
    operation.mutable_request_delete_range()->set_range_end(entry_key(prefix_, end));
  };
  delete_before(*request.add_success(), last);
  delete_before(*request.add_failure(), last + 1);
  return order(*endpoints_, kTxn, request);
}

Answer<void> Client::compact() {
  pb::RangeResponse now;
  const auto answered =
      endpoints_->call_any(Need::quorum, {kRange, head_request(prefix_, false), now, kUpkeepPatience});
  if (!answered) return std::unexpected(answered.error());
  pb::CompactionRequest request;
  request.set_revision(now.header().revision());
  return forgive(order(*endpoints_, kCompact, request), "has been compacted");
}

Answer<void> Client::reclaim_space() {
  constexpr int64_t kWorthwhileBytes = 16 << 20;
  const std::string own = own_address(*endpoints_);
  const auto status = status_at(*endpoints_, own);
  if (!status) return std::unexpected(status.error());

  // The member stands still meanwhile, for as long as it takes to copy what is in use. A learner refuses.
  const int64_t unused = status->db_size() - status->db_size_in_use();
  if (unused > std::max(kWorthwhileBytes, status->db_size_in_use()) && !status->is_learner()) {
    pb::Nothing nothing;
    if (auto done = endpoints_->call_at(own, {kDefragment, pb::Nothing(), nothing, kBulkPatience}); !done) return done;
  }
  if (std::ranges::none_of(status->errors(), [](const std::string& error) { return error.contains("NOSPACE"); })) {
    return {};
  }
  pb::AlarmRequest request;
  request.set_action(pb::AlarmRequest::DEACTIVATE);
  request.set_member_id(status->header().member_id());
  request.set_alarm(pb::NOSPACE);
  return order(*endpoints_, kAlarm, request);
}

Answer<uint64_t> Client::own_id() {
  const auto status = status_at(*endpoints_, own_address(*endpoints_));
  if (!status) return std::unexpected(status.error());
  return status->header().member_id();
}

Answer<void> Client::attract_leadership() {
  const auto own = status_at(*endpoints_, own_address(*endpoints_));
  if (!own) return std::unexpected(own.error());
  const uint64_t id = own->header().member_id();
  if (own->leader() == id) return {};
  if (own->is_learner()) return std::unexpected("a learner cannot lead etcd");

  // Only the leader takes this request.
  for (const std::string& address : endpoints_->addresses()) {
    const auto status = status_at(*endpoints_, address);
    if (!status || status->header().member_id() != own->leader()) continue;
    pb::Nothing nothing;
    return endpoints_->call_at(address, {kMoveLeader, about(id), nothing, kUpkeepPatience});
  }
  return std::unexpected("etcd's leader is at none of its endpoints");
}

Answer<std::vector<Client::Seat>> Client::seats() {
  // A member lists what it has applied, so a linearizable read first brings it up to date.
  pb::Nothing nothing;
  const auto fresh =
      endpoints_->call_any(Need::quorum, {kRange, head_request(prefix_, false), nothing, kUpkeepPatience});
  if (!fresh) return std::unexpected(fresh.error());
  pb::MemberListResponse list;
  const auto answered = endpoints_->call_at(*fresh, {kMemberList, pb::Nothing(), list, kUpkeepPatience});
  if (!answered) return std::unexpected(answered.error());

  std::vector<Seat> seats;
  for (const pb::Member& member : list.members()) {
    std::string_view address = member.peer_urls().empty() ? std::string_view() : member.peer_urls(0);
    if (address.starts_with(kScheme)) address.remove_prefix(kScheme.size());
    seats.push_back({member.id(), std::string(address), member.is_learner()});
  }
  return seats;
}

Answer<uint64_t> Client::add_learner(const std::string& peer_address) {
  pb::MemberAddRequest request;
  request.add_peer_urls(std::string(kScheme) + peer_address);
  request.set_is_learner(true);
  pb::MemberAddResponse response;
  const auto added = endpoints_->call_any(Need::quorum, {kMemberAdd, request, response, kUpkeepPatience});
  if (added) return response.member().id();
  if (added.error().contains("already exist")) {
    for (const Seat& seat : seats().value_or(std::vector<Seat>())) {
      if (seat.learner && seat.peer_address == peer_address) return seat.id;
    }
  }
  return std::unexpected(added.error());
}

Answer<void> Client::promote(uint64_t id) {
  auto promoted = order(*endpoints_, kMemberPromote, about(id));
  const bool votes_already = !promoted && promoted.error().ends_with("can only promote a learner member");
  return votes_already ? Answer<void>() : std::move(promoted);
}

Answer<void> Client::move(uint64_t id, const std::string& peer_address) {
  const auto all = seats();
  if (!all) return std::unexpected(all.error());
  const auto seat = std::ranges::find(*all, id, &Seat::id);
  if (seat == all->end()) return std::unexpected("etcd has no such member");
  if (seat->peer_address == peer_address) return {};
  // etcd 3.4 would list it as a voter from then on, while it has no vote and can no longer be given one.
  if (seat->learner) return std::unexpected("etcd cannot move a learner; remove it and add it afresh");

  pb::MemberRequest request = about(id);
  request.add_peer_urls(std::string(kScheme) + peer_address);
  return order(*endpoints_, kMemberUpdate, request);
}

Answer<void> Client::remove(uint64_t id) {
  return forgive(order(*endpoints_, kMemberRemove, about(id)), "member not found");
}

}  // namespace troupe::etcd
