#include "runtime/keeper/program/server/ledger.hpp"

#include <fcntl.h>

#include "runtime/keeper/channel.hpp"
#include "runtime/keeper/program/files.hpp"
#include "runtime/keeper/program/server/grounds.hpp"

namespace troupe::keeper {
namespace {

constexpr const char* kMarkerName = "clean-exit";

std::string ledger_path(const std::string& sandbox) { return sandbox_directory(sandbox) + "/ledger"; }

bool sync_directory(const std::string& path) { return fsync(open_directory(AT_FDCWD, path).get()) == 0; }

// It ends the marker, so one that is torn does not count.
std::string boot_line() { return "\nboot " + read_file("/proc/sys/kernel/random/boot_id").value_or("unknown"); }

}  // namespace

bool append_to_ledger(const std::string& sandbox, const v1::LedgerEntry& entry, bool sync) {
  const Descriptor file(open(ledger_path(sandbox).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return false;
  const off_t size = lseek(file.get(), 0, SEEK_END);
  if (!write_all(file, frame(entry))) {
    std::ignore = ftruncate(file.get(), size);
    return false;
  }
  return !sync || (fdatasync(file.get()) == 0 && sync_directory(sandbox_directory(sandbox)));
}

v1::LedgerEntry read_ledger(const std::string& sandbox) {
  const std::string bytes = read_file(ledger_path(sandbox)).value_or("");
  std::string_view rest = bytes;
  v1::LedgerEntry whole;
  for (v1::LedgerEntry entry; unframe(rest, entry);) {
    if (!entry.instance().empty()) whole.Swap(&entry);
    whole.mutable_results()->MergeFrom(entry.results());
  }
  return whole;
}

void leave_clean_exit_marker(const std::string& instance) {
  if (!sync_directory("sandboxes")) return;
  const Descriptor file(open(kMarkerName, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (file && write_all(file, instance + boot_line()) && fdatasync(file.get()) == 0) sync_directory(".");
}

std::optional<std::string> take_clean_exit_marker() {
  const auto marker = read_file(kMarkerName);
  if (!marker || unlink(kMarkerName) != 0 || !sync_directory(".")) return std::nullopt;
  const std::string boot = boot_line();
  if (!marker->ends_with(boot)) return std::nullopt;
  return marker->substr(0, marker->size() - boot.size());
}

}  // namespace troupe::keeper
