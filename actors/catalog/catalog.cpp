// The catalog numbers runs, lists them, and has them expire.
#include <algorithm>
#include <charconv>

#include "actors/addresses.hpp"
#include "actors/cluster/cluster.hpp"
#include "proto/run.pb.h"

namespace troupe::actors {
namespace {

constexpr Table<v1::Run> kListedRuns{"runs"};
constexpr Table<v1::RunCounter> kRunCounters{"counters"};
// Ended runs, by the time of their end. A run moves from the first to the second when its logs expire.
constexpr Table<v1::ExpireRun> kWithLogs{"with-logs"};
constexpr Table<v1::ExpireRun> kWithoutLogs{"without-logs"};

constexpr size_t kRunsExpiredPerTurn = 32;
// Timers stand still while the cluster is down, and expiries do not.
constexpr std::chrono::milliseconds kLongestRetentionRest = std::chrono::hours(1);
constexpr std::chrono::milliseconds kShortestRetentionRest = std::chrono::seconds(1);
// A restored cluster skips to a later multiple, so that it reuses no id that was given out after its backup.
constexpr uint64_t kRunsPerIncarnation = 1'000'000;

constexpr uint32_t kDefaultRunsPerPage = 20;
constexpr uint32_t kMaxRunsPerPage = 1000;

// Sorts the newest first.
std::string listing_key(std::string_view run) {
  uint64_t number = 0;
  std::from_chars(run.begin(), run.end(), number);
  return ordered(~number);
}

class Catalog : public Entity<v1::CatalogState> {
 public:
  void on(const v1::CreateRun& request, Turn& turn) {
    state_.set_last_run(state_.last_run() + 1);
    const std::string id = std::to_string(state_.last_run());

    v1::CreateRun numbered = request;
    v1::RunFacts& facts = *numbered.mutable_plan()->mutable_facts();
    facts.set_id(id);
    facts.set_number(next_number(facts, turn));

    // Listed at once, so that whoever learns the id finds it.
    v1::Run listed;
    listed.set_id(id);
    listed.set_name(facts.workflow());
    listed.set_status(v1::STATUS_QUEUED);
    *listed.mutable_origin() = facts.origin();
    listed.set_created_unix_ms(turn.unix_ms());
    turn.put(kListedRuns, listing_key(id), listed);
    turn.send(run_address(id), std::move(numbered));

    v1::SubmitResponse response;
    response.set_run(id);
    turn.reply(std::move(response));
  }

  // A run sends itself whenever its status changes.
  void on(const v1::Run& run, Turn& turn) {
    turn.put(kListedRuns, listing_key(run.id()), run);
    if (run.ended_unix_ms() == 0) return;
    v1::ExpireRun expiry;
    expiry.set_run(run.id());
    expiry.set_ended_unix_ms(run.ended_unix_ms());
    turn.put(kWithLogs, ordered(run.ended_unix_ms()) + run.id(), expiry);
    if (!state_.reviewing()) on(v1::ReviewRetention(), turn);
  }

  // The cluster sends it too, when its settings change.
  void on(const v1::ReviewRetention& review, Turn& turn) {
    const v1::Settings settings = settings_in(turn);
    const uint64_t for_logs = std::min(settings.log_retention_ms(), settings.run_retention_ms());
    const auto logs_due = expire(kWithLogs, for_logs, turn);
    const auto runs_due = expire(kWithoutLogs, settings.run_retention_ms(), turn);
    state_.set_reviewing(logs_due || runs_due);
    if (!state_.reviewing()) return turn.cancel_timer("retention");

    // Runs that end from now on are due no sooner than this.
    const std::chrono::milliseconds newest(for_logs);
    const auto due = std::min({logs_due.value_or(newest), runs_due.value_or(newest), newest});
    if (due.count() == 0) return turn.continue_with(review);
    turn.set_timer("retention", std::clamp(due, kShortestRetentionRest, kLongestRetentionRest), review);
  }

  void on(const v1::RunErased& /*erased*/, Turn& turn) { turn.remove(kListedRuns, listing_key(turn.sender().id())); }

  void on(const v1::Reincarnated& reincarnated, Turn& /*turn*/) {
    const uint64_t multiple = std::max(state_.last_run() / kRunsPerIncarnation + 1, reincarnated.incarnation() - 1);
    state_.set_last_run(multiple * kRunsPerIncarnation);
  }

  void on(const v1::ListRunsRequest& request, Turn& turn) {
    const size_t size = request.page_size() == 0 ? kDefaultRunsPerPage : std::min(request.page_size(), kMaxRunsPerPage);
    const std::string from = request.page_token().empty() ? "" : listing_key(request.page_token());
    auto rows = turn.scan(kListedRuns, "", from, size + 1);

    v1::ListRunsResponse page;
    if (rows.size() > size) {
      page.set_next_page_token(rows.back().value.id());
      rows.pop_back();
    }
    for (auto& row : rows) *page.add_runs() = std::move(row.value);
    turn.reply(std::move(page));
  }

  // A run that was never created cannot report its own failure.
  void on(const v1::MessageDropped& dropped, Turn& turn) {
    if (dropped_as<v1::ReviewRetention>(dropped)) return state_.set_reviewing(false);
    if (dropped.letter().from() != turn.self().text() || !dropped_as<v1::CreateRun>(dropped)) return;
    const std::string key = listing_key(Address(dropped.letter().to()).id());
    v1::Run listed = turn.get(kListedRuns, key);
    listed.set_status(v1::STATUS_FAILURE);
    listed.set_reason(dropped_reason(dropped));
    turn.put(kListedRuns, key, listed);
  }

 private:
  // Expires a page of the table's runs. Returns how soon the next is due, if it has another.
  static std::optional<std::chrono::milliseconds> expire(Table<v1::ExpireRun> table, uint64_t retention_ms,
                                                         Turn& turn) {
    const auto page = turn.scan(table, "", "", kRunsExpiredPerTurn);
    for (auto [key, expiry] : page) {
      const int64_t left_ms = expiry.ended_unix_ms() + static_cast<int64_t>(retention_ms) - turn.unix_ms();
      if (left_ms > 0) return std::chrono::milliseconds(left_ms);
      turn.remove(table, key);
      const bool logs_only = table.name == kWithLogs.name;
      if (logs_only) turn.put(kWithoutLogs, key, expiry);
      expiry.set_logs_only(logs_only);
      turn.send(run_address(expiry.run()), expiry);
    }
    return page.size() == kRunsExpiredPerTurn ? std::optional(std::chrono::milliseconds(0)) : std::nullopt;
  }

  static uint64_t next_number(const v1::RunFacts& facts, Turn& turn) {
    const std::string key = facts.origin().repository() + '\0' + facts.path();
    v1::RunCounter counter = turn.find(kRunCounters, key).value_or(v1::RunCounter());
    counter.set_last_number(counter.last_number() + 1);
    turn.put(kRunCounters, key, counter);
    return counter.last_number();
  }
};

}  // namespace

Kind catalog_kind() {
  return Declare<Catalog>("catalog")
      .created_by<v1::CreateRun, v1::ListRunsRequest, v1::Reincarnated>()
      .handles<v1::Run, v1::ReviewRetention, v1::RunErased, v1::MessageDropped>();
}

}  // namespace troupe::actors
