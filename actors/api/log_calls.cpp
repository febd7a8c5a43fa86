// Any coordinator reads a log from its own copy; only the leader knows where the log stands.
#include "actors/addresses.hpp"
#include "actors/api/api.hpp"
#include "proto/job.pb.h"

namespace troupe::actors {
namespace {

namespace fs = std::filesystem;
using entity::Refusal;
using LogAnswer = std::function<void(std::expected<OpenLog, Refusal>)>;

// Of another node's running attempt there is as much as has arrived.
LogReader read_unfinished(Blobs& blobs, const std::string& name) {
  try {
    return LogReader(blobs.partials().path(name));
  } catch (const fs::filesystem_error&) {
    return blobs.store().contains(name) ? LogReader(blobs.store().path(name)) : LogReader(std::string());
  }
}

// Refuses as `busy` if this node's spool is gone.
std::expected<LogReader, Refusal> read_place(const Api& api, const v1::LogPlace& place) {
  const v1::LogLocation& where = place.location();
  if (where.has_blob()) {
    const auto path = api.blobs.fetch(where.blob());
    if (path) return LogReader(*path);
    if (path.error().code != Refusal::Code::not_found) return std::unexpected(path.error());
    return refusal(Refusal::Code::refused, "this log is lost: no coordinator has a copy");
  }
  if (!where.has_spool()) return LogReader(where.records());
  if (place.node() != api.membership.name()) return read_unfinished(api.blobs, log_blob(where.spool(), place.node()));
  try {
    return LogReader(api.spool_path(where.spool()));
  } catch (const fs::filesystem_error&) {
    return refusal(Refusal::Code::busy, "the log is being stored; try again");
  }
}

void find_and_open(const Api& api, const v1::ReadLogRequest& request, bool spool_gone, const LogAnswer& answer) {
  const auto open = [&api, &request, spool_gone, answer](const v1::LogPlace& place) {
    auto log = Desk::guarded([&]() -> std::expected<OpenLog, Refusal> {
      auto reader = read_place(api, place);
      if (!reader) return std::unexpected(reader.error());
      reader->set_epilogue(place.location().epilogue());
      reader->select(request);
      return OpenLog{*std::move(reader), place.complete()};
    });
    if (!log && log.error().code == Refusal::Code::busy && !spool_gone)
      return find_and_open(api, request, true, answer);
    answer(std::move(log));
  };

  v1::FindLog find;
  *find.mutable_job() = request.job();
  find.set_spool_gone(spool_gone);
  api.front.call(make_body(std::move(find)), [&api, open, answer](const Reply& reply) {
    auto place = reply_as<v1::LogPlace>(reply);
    if (!place) return answer(std::unexpected(std::move(place.error())));
    if (place->location().has_records()) return open(*place);
    api.desk.in_background([open, place = *std::move(place)] { open(place); });
  });
}

}  // namespace

void open_log(const Api& api, const v1::ReadLogRequest& request, const LogAnswer& answer) {
  find_and_open(api, request, false, answer);
}

void add_log_calls(const Api& api) {
  api.desk.add<v1::FindLog>(Desk::For::coordinators, Desk::At::leader,
                            [&api](const v1::FindLog& request, const v1::Identity&, Respond respond) {
                              v1::LocateLog locate;
                              locate.set_spool_gone(request.spool_gone());
                              locate.set_attempt(request.job().attempt());
                              api.leadership.ask(
                                  {address_of(request.job()), make_body(locate), "", std::chrono::seconds(1)},
                                  std::move(respond));
                            });
}

}  // namespace troupe::actors
