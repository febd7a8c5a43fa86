#include "actors/attempt/log_shipper.hpp"

#include <fcntl.h>

#include "actors/addresses.hpp"
#include "actors/blobs/blobs.hpp"

namespace troupe::actors {
namespace {

// A job that is shorter than this, as most of a burst are, costs nothing here.
constexpr std::chrono::milliseconds kShippingInterval{100};
// A log that grew by this much is not kept waiting for the next round.
constexpr uint64_t kBusyBytes = uint64_t{1} << 20;

}  // namespace

LogShipper::~LogShipper() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
  closing_.notify_all();
}

void LogShipper::follow(uint64_t offer, std::filesystem::path spool) {
  const std::scoped_lock lock(mutex_);
  spools_.try_emplace(offer, Spool{std::move(spool), std::chrono::steady_clock::now()});
  serve_all();
}

void LogShipper::forget(uint64_t offer) {
  const std::scoped_lock lock(mutex_);
  spools_.erase(offer);
}

void LogShipper::review() {
  const std::scoped_lock lock(mutex_);
  if (!spools_.empty()) serve_all();
}

void LogShipper::serve_all() {
  const auto others = membership_.others();
  for (const Membership::Contact& contact : *others) {
    if (served_.insert(contact.name).second) threads_.run([this, name = contact.name] { serve(name); });
  }
}

void LogShipper::serve(const std::string& coordinator) {
  std::map<uint64_t, uint64_t> offsets;
  std::unique_lock lock(mutex_);
  for (bool busy = false;
       !closing_.wait_for(lock, busy ? kShippingInterval / 10 : kShippingInterval, [&] { return closed_; });) {
    const std::optional<Membership::Contact> contact = membership_.contact(coordinator);
    if (!contact || spools_.empty()) break;
    const std::map<uint64_t, Spool> spools = spools_;
    lock.unlock();

    std::erase_if(offsets, [&](const auto& known) { return !spools.contains(known.first); });
    busy = false;
    for (const auto& [offer, spool] : spools) {
      if (std::chrono::steady_clock::now() < spool.since + kShippingInterval) continue;
      busy = ship(*contact->bulk, offer, spool, offsets[offer]) >= kBusyBytes || busy;
    }
    lock.lock();
  }
  served_.erase(coordinator);
}

uint64_t LogShipper::ship(Remote& coordinator, uint64_t offer, const Spool& spool, uint64_t& offset) try {
  // Its size is asked by path, which fails if the keeper took the file back for another job while it was being opened.
  const storage::File file(spool.path, O_RDONLY);
  if (std::filesystem::file_size(spool.path) <= offset) return 0;
  const uint64_t before = offset;
  std::ignore = Blobs::push(coordinator, log_blob(offer, membership_.name()), file, offset, false);
  return offset - std::min(offset, before);
} catch (const std::filesystem::filesystem_error&) {
  forget(offer);
  return 0;
}

}  // namespace troupe::actors
