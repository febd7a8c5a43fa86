#include "actors/blobs/sweeper.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>

#include "actors/addresses.hpp"
#include "actors/blobs/blob_index.hpp"
#include "actors/peer/attempts.hpp"

namespace troupe::actors {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::steady_clock;

constexpr auto kFullCheckInterval = 1h;
constexpr auto kArrivalPause = 2s;
constexpr size_t kMissingLookedUp = 2000;

bool written_within(const fs::path& file, std::chrono::milliseconds span) {
  std::error_code absent;
  return fs::last_write_time(file, absent) > fs::file_time_type::clock::now() - span;
}

}  // namespace

Sweeper::Sweeper(Parts parts) : parts_(std::move(parts)), routine_("blobs", [this] { return sweep(); }) {}

// It may still be on its way from its worker.
void Sweeper::notice(std::string name) {
  const std::scoped_lock lock(mutex_);
  missing_.try_emplace(std::move(name), steady_clock::now() + kArrivalPause / 2);
}

void Sweeper::check_all() {
  const std::scoped_lock lock(mutex_);
  ++checks_asked_;
  routine_.poke();
}

std::optional<uint64_t> Sweeper::missing() const {
  const std::scoped_lock lock(mutex_);
  if (checks_done_ != checks_asked_) return std::nullopt;
  if (missing_.size() > kMissingLookedUp) return missing_.size();
  return std::ranges::count_if(missing_,
                               [this](const auto& blob) { return !parts_.blobs.store().contains(blob.first); });
}

entity::Duration Sweeper::sweep() {
  if (parts_.store != nullptr) repair();

  // A store that lags would take a new blob for one that nothing names.
  if (parts_.store != nullptr && !parts_.store_is_current()) {
    unneeded_since_.clear();
    return 250ms;
  }
  const Instant began = steady_clock::now();
  const std::chrono::milliseconds grace(parts_.membership.settings().blob_grace_ms());
  if (began >= last_deletion_ + grace / 2 + deletion_cost_ * 100) {
    delete_unneeded(grace);
    last_deletion_ = began;
    deletion_cost_ = steady_clock::now() - began;
  }
  return 1s;
}

void Sweeper::repair() {
  find_missing();
  std::unique_lock lock(mutex_);
  const auto missing = missing_;
  lock.unlock();
  for (const auto& [name, due] : missing) {
    if (due <= steady_clock::now() && !routine_.stopping()) obtain(name);
  }
}

void Sweeper::find_missing() {
  std::unique_lock lock(mutex_);
  const uint64_t asked = checks_asked_;
  if (checks_done_ == asked && steady_clock::now() < next_check_) return;
  lock.unlock();

  std::vector<std::string> absent;
  for (auto page = held_blobs(*parts_.store, ""); !page.empty(); page = held_blobs(*parts_.store, page.back())) {
    std::ranges::copy_if(page, std::back_inserter(absent), [this](const std::string& name) {
      return !lost_.contains(name) && !parts_.blobs.store().contains(name);
    });
  }
  lock.lock();
  for (std::string& name : absent) missing_.try_emplace(std::move(name));
  checks_done_ = asked;
  next_check_ = steady_clock::now() + kFullCheckInterval;
}

void Sweeper::obtain(const std::string& name) {
  if (!parts_.blobs.store().contains(name) && is_held(*parts_.store, name)) {
    if (written_within(parts_.blobs.partials().path(name), kArrivalPause)) return;
    const auto fetched = parts_.blobs.fetch(name);
    if (!fetched && (fetched.error().code != Refusal::Code::not_found || !parts_.store_is_current())) return;
    if (!fetched) {
      spdlog::error("a log or a snapshot is lost: {}", fetched.error().message);
      lost_.insert(name);
    }
  }
  const std::scoped_lock lock(mutex_);
  missing_.erase(name);
}

void Sweeper::delete_unneeded(std::chrono::milliseconds grace) {
  const Instant now = steady_clock::now();
  std::map<fs::path, Instant> unneeded;
  for (const fs::path& folder : {parts_.blobs.store().path(""), parts_.blobs.partials().path("")}) {
    const bool partial = folder != parts_.blobs.store().path("");
    for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
      if (file.is_directory() || is_needed(file.path().filename(), partial)) continue;
      const auto known = unneeded_since_.find(file.path());
      const Instant since = known == unneeded_since_.end() ? now : known->second;
      if (now - since >= grace && !written_within(file.path(), grace)) {
        fs::remove(file.path());
      } else {
        unneeded.emplace(file.path(), since);
      }
    }
  }
  unneeded_since_ = std::move(unneeded);
}

// The log of an attempt that has yet to be reported ended is needed too.
bool Sweeper::is_needed(const std::string& name, bool partial) const {
  if (parts_.store == nullptr) return false;
  if (!partial && is_held(*parts_.store, name)) return true;
  uint64_t offer = 0;
  const auto [rest, error] = std::from_chars(name.data(), name.data() + name.size(), offer);
  if (error != std::errc() || *rest != '@') return false;
  const Address peer = peer_address(rest + 1);
  return entity::Rows(peer, *parts_.store).find(kStartedJobs, ordered(offer)).has_value();
}

}  // namespace troupe::actors
