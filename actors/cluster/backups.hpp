#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>

#include "actors/api/front.hpp"
#include "actors/blobs/blobs.hpp"
#include "runtime/journal/replica.hpp"
#include "storage/backup.hpp"

namespace troupe::actors {

// Copies of this coordinator's store: backups, on request and on schedule, and checkpoints for the others.
// Safe to call from any thread.
class Backups {
 public:
  struct Parts {
    std::filesystem::path scratch;  // Its own, beside the store.
    storage::DiskStore& store;
    const journal::Replica& replica;
    const Membership& membership;
    Front& front;
    Blobs& blobs;
  };

  explicit Backups(Parts parts);

  void start() { routine_.start(); }
  void stop() { routine_.stop(); }

  // It holds all that was acknowledged before the call.
  Blobs::Result<void> write(const storage::ByteSink& sink);
  Blobs::Result<void> write_checkpoint(const storage::ByteSink& sink);

  // While a backup is being written, no blob may be deleted.
  bool in_progress() const { return in_progress_ > 0; }
  int64_t last_scheduled_unix_ms() const { return last_scheduled_unix_ms_; }
  // Why the last scheduled one failed.
  std::string problem() const;

 private:
  Blobs::Result<void> catch_up_with_leader();
  std::expected<std::vector<std::filesystem::path>, std::string> gather_blobs(const storage::Reader& copy);
  Blobs::Result<void> copy(const storage::BlobChoice& blobs, const storage::ByteSink& sink);
  entity::Duration keep_schedule();
  Blobs::Result<void> write_scheduled(const v1::Settings& settings);
  std::vector<std::filesystem::path> scheduled_files(const std::filesystem::path& directory) const;

  const Parts parts_;
  std::atomic<uint64_t> copies_ = 0;
  std::atomic<uint32_t> in_progress_ = 0;
  std::atomic<int64_t> last_scheduled_unix_ms_ = 0;
  std::filesystem::path scheduled_in_;
  mutable std::mutex mutex_;
  std::string problem_;
  entity::Routine routine_;
};

}  // namespace troupe::actors
