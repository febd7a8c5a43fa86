// backup: a copy of the cluster's state, and the key that opens it.

#include <fmt/core.h>

#include <cstdlib>

#include "cli/commands/answer.hpp"
#include "cli/new_file.hpp"
#include "cli/signals.hpp"
#include "cli/view/text.hpp"
#include "runtime/security/sealing.hpp"

namespace troupe::cli {
namespace {

Result<> write_recovery_key(const std::string& path, const std::string& private_key) {
  const HeldSignals held;
  Result<NewFile> file = NewFile::create(path);
  if (!file) return std::unexpected(file.error());
  const Result<> written = file->append(security::encode_recovery_key(private_key) + '\n');
  return written ? file->commit() : written;
}

}  // namespace

// The key is on disk first, so that no backup is ever made for a key that nobody has.
Exit create_recovery_key(const GlobalOptions& global, const std::string& path) {
  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const std::string private_key = security::generate_secret_key();
  if (const Result<> written = write_recovery_key(path, private_key); !written) return report(written.error());

  v1::SetRecoveryKeyRequest request;
  request.set_public_key(security::envelope_public_key(private_key));
  if (const auto done = client->call<v1::Empty>(request); !done) {
    return report({done.error().exit, fmt::format("{}\nThe cluster may have taken the key all the same. Keep {}, and "
                                                  "make another key under a new name.",
                                                  done.error().message, path)});
  }
  Console().err(
      "Keep the key away from the cluster's machines and from the backups.\n"
      "Earlier backups still need the key that they were made for.\n");
  return print_answer(global, json_object({{"file", path}}),
                      fmt::format("Backups made from now on open only with the key in {}.\n", printable(path)));
}

Exit create_backup(const GlobalOptions& global, const std::string& path) {
  Result<NewFile> file = NewFile::create(path);
  if (!file) return report(file.error());
  const HeldSignals held;
  const Interrupts interrupts(held, [&](bool /*force*/) {
    file->discard();
    std::_Exit(std::to_underlying(report({Exit::kFailed, "the backup was interrupted"})));
  });

  Result<Client> client = connect_to_cluster(global.profile);
  if (!client) return report(client.error());
  const Result<uint64_t> bytes = client->download_backup(*file);
  if (!bytes) return report(bytes.error());
  if (const Result<> committed = file->commit(); !committed) return report(committed.error());
  return print_answer(global, json_object({{"file", path}, {"bytes", json_number(*bytes)}}),
                      fmt::format("Wrote {} bytes to {}.\n", *bytes, printable(path)));
}

}  // namespace troupe::cli
