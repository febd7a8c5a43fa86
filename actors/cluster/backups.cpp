#include "actors/cluster/backups.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <re2/re2.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "actors/blobs/blob_index.hpp"
#include "actors/cluster/founding.hpp"
#include "actors/vault/keyring.hpp"

namespace troupe::actors {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using std::chrono::system_clock;

constexpr auto kCatchUpPatience = 10s;
constexpr std::chrono::milliseconds kBackupRetryInterval = 1min;

bool has_recovery_key(const v1::Keyring& keyring) {
  return std::ranges::any_of(keyring.envelopes(),
                             [](const auto& envelope) { return envelope.holder().name() == kRecoveryHolder; });
}

}  // namespace

Backups::Backups(Parts parts) : parts_(std::move(parts)), routine_("backup", [this] { return keep_schedule(); }) {
  fs::remove_all(parts_.scratch);
}

std::string Backups::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

Blobs::Result<void> Backups::copy(const storage::BlobChoice& blobs, const storage::ByteSink& sink) {
  fs::create_directories(parts_.scratch);
  const auto written = storage::write_backup(parts_.store, parts_.scratch / std::to_string(++copies_), blobs, sink);
  if (!written) return refusal(Refusal::Code::refused, written.error());
  return {};
}

// A copy of a lone coordinator's store would lead alone.
Blobs::Result<void> Backups::write_checkpoint(const storage::ByteSink& sink) {
  if (!parts_.replica.status().shared) return refusal(Refusal::Code::busy, "the journal is not replicated yet");
  return copy(nullptr, sink);
}

Blobs::Result<void> Backups::write(const storage::ByteSink& sink) {
  if (auto current = catch_up_with_leader(); !current) return current;
  if (!has_recovery_key(keyring_in(parts_.store))) {
    return refusal(Refusal::Code::refused,
                   "a backup opens only with a recovery key; make one with `troupe backup key FILE`");
  }
  ++in_progress_;
  auto written = Desk::guarded([&] { return copy(std::bind_front(&Backups::gather_blobs, this), sink); });
  --in_progress_;
  return written;
}

Blobs::Result<void> Backups::catch_up_with_leader() {
  const auto position = reply_as<v1::JournalPosition>(parts_.front.await(make_body(v1::ReadJournalPosition())));
  if (!position) return std::unexpected(position.error());
  for (const auto deadline = std::chrono::steady_clock::now() + kCatchUpPatience;
       parts_.replica.status().applied < position->applied(); std::this_thread::sleep_for(10ms)) {
    if (std::chrono::steady_clock::now() > deadline)
      return refusal(Refusal::Code::busy, "this coordinator lags behind");
  }
  return {};
}

// A blob that no coordinator has is lost already, and must not prevent every later backup.
std::expected<std::vector<fs::path>, std::string> Backups::gather_blobs(const storage::Reader& copy) {
  std::vector<fs::path> files;
  for (auto page = held_blobs(copy, ""); !page.empty(); page = held_blobs(copy, page.back())) {
    for (const std::string& name : page) {
      const auto file =
          parts_.blobs.store().contains(name) ? parts_.blobs.store().path(name) : parts_.blobs.fetch(name);
      if (!file && file.error().code != Refusal::Code::not_found) return std::unexpected(file.error().message);
      file ? files.push_back(*file) : spdlog::warn("the backup lacks a blob: {}", file.error().message);
    }
  }
  return files;
}

// Oldest first.
std::vector<fs::path> Backups::scheduled_files(const fs::path& directory) const {
  const RE2 own(fmt::format(R"(troupe-{}-\d{{8}}T\d{{6}}Z\.tar\.zst)", RE2::QuoteMeta(parts_.membership.name())));
  std::vector<fs::path> files;
  std::error_code absent;
  for (const fs::directory_entry& file : fs::directory_iterator(directory, absent)) {
    if (RE2::FullMatch(file.path().filename().string(), own)) files.push_back(file.path());
  }
  std::ranges::sort(files);
  return files;
}

entity::Duration Backups::keep_schedule() {
  const v1::Settings settings = parts_.membership.settings();
  Blobs::Result<void> written;
  if (!settings.backup_directory().empty()) written = Desk::guarded([&] { return write_scheduled(settings); });

  const std::string problem = written ? "" : "its scheduled backup failed: " + written.error().message;
  const std::scoped_lock lock(mutex_);
  if (std::exchange(problem_, problem) != problem && !written) spdlog::error("{}", problem);
  return written ? 1s : std::min(kBackupRetryInterval, std::chrono::milliseconds(settings.backup_interval_ms()));
}

Blobs::Result<void> Backups::write_scheduled(const v1::Settings& settings) {
  const fs::path directory = settings.backup_directory();
  const std::chrono::milliseconds interval(settings.backup_interval_ms());
  const auto is_due = [&] {
    return system_clock::time_point(std::chrono::milliseconds(last_scheduled_unix_ms_)) + interval <=
           system_clock::now();
  };
  const auto note = [&](const fs::path& file) {
    const auto made = fs::file_time_type::clock::to_sys(fs::last_write_time(file));
    last_scheduled_unix_ms_ = std::chrono::duration_cast<std::chrono::milliseconds>(made.time_since_epoch()).count();
  };
  if (directory != scheduled_in_) {
    const std::vector<fs::path> files = scheduled_files(directory);
    files.empty() ? void(last_scheduled_unix_ms_ = 0) : note(files.back());
    scheduled_in_ = directory;
  }
  if (!is_due() || !parts_.replica.status().current) return {};

  fs::create_directories(directory);
  const std::string stem = "troupe-" + parts_.membership.name();
  const fs::path draft = directory / ('.' + stem + ".draft");
  fs::remove(draft);
  storage::File file(draft, O_WRONLY | O_CREAT | O_EXCL);
  auto written = write([&](std::string_view bytes) { return file.append(bytes), !routine_.stopping(); });
  if (!written) return fs::remove(draft), written;
  file.sync();
  const fs::path done = directory / fmt::format("{}-{:%Y%m%dT%H%M%SZ}.tar.zst", stem, fmt::gmtime(std::time(nullptr)));
  fs::rename(draft, done);
  storage::sync_directory(directory);
  note(done);
  spdlog::info("wrote the backup {}", done.string());

  const std::vector<fs::path> files = scheduled_files(directory);
  for (size_t i = 0; i + settings.backups_kept() < files.size(); ++i) fs::remove(files[i]);
  return {};
}

}  // namespace troupe::actors
