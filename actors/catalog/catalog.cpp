// The catalog numbers runs and lists them.
#include <algorithm>
#include <charconv>

#include "actors/addresses.hpp"
#include "actors/kinds.hpp"
#include "proto/run.pb.h"

namespace troupe::actors {
namespace {

constexpr Table<v1::Run> kListedRuns{"runs"};
constexpr Table<v1::RunCounter> kRunCounters{"counters"};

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
  void on(const v1::Run& run, Turn& turn) { turn.put(kListedRuns, listing_key(run.id()), run); }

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
    if (dropped.letter().from() != turn.self().text()) return;
    const std::string key = listing_key(Address(dropped.letter().to()).id());
    v1::Run listed = turn.get(kListedRuns, key);
    listed.set_status(v1::STATUS_FAILURE);
    listed.set_reason(dropped_reason(dropped));
    turn.put(kListedRuns, key, listed);
  }

 private:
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
      .created_by<v1::CreateRun, v1::ListRunsRequest>()
      .handles<v1::Run, v1::MessageDropped>();
}

}  // namespace troupe::actors
