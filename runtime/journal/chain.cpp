#include "runtime/journal/chain.hpp"

#include <openssl/evp.h>

#include <array>
#include <memory>

namespace troupe::journal {
namespace {

// The chain shows up accidents, not forgeries, and every head carries a hash.
constexpr size_t kHashBytes = 16;

}  // namespace

std::string chain_hash(std::string_view previous, std::string_view bytes) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  EVP_DigestInit(context.get(), EVP_sha256());
  EVP_DigestUpdate(context.get(), previous.data(), previous.size());
  EVP_DigestUpdate(context.get(), bytes.data(), bytes.size());
  EVP_DigestFinal(context.get(), digest.data(), nullptr);
  return {digest.begin(), digest.begin() + kHashBytes};
}

SharedLog::Entry extend_chain(v1::ReplicaPosition& position, const storage::Writes& batch) {
  v1::JournalEntry entry;
  entry.set_epoch(position.epoch());
  entry.set_format(position.format());
  for (const auto& [key, value] : batch) {
    v1::JournalEntry::Write& write = *entry.add_writes();
    write.set_key(key);
    if (value) write.set_value(*value);
  }
  std::string bytes(kHashBytes, '\0');
  entry.AppendToString(&bytes);
  position.set_number(position.number() + 1);
  position.set_hash(chain_hash(position.hash(), std::string_view(bytes).substr(kHashBytes)));
  bytes.replace(0, kHashBytes, position.hash());
  return {position.number(), std::move(bytes)};
}

bool follow_chain(v1::ReplicaPosition& position, const SharedLog::Entry& entry, storage::Writes& writes) {
  if (entry.number != position.number() + 1 || entry.bytes.size() < kHashBytes) return false;
  const std::string_view body = std::string_view(entry.bytes).substr(kHashBytes);
  const std::string hash = chain_hash(position.hash(), body);
  v1::JournalEntry parsed;
  if (!entry.bytes.starts_with(hash) || !parsed.ParseFromArray(body.data(), static_cast<int>(body.size()))) {
    return false;
  }
  for (v1::JournalEntry::Write& write : *parsed.mutable_writes()) {
    writes.insert_or_assign(std::move(*write.mutable_key()),
                            write.has_value() ? std::optional(std::move(*write.mutable_value())) : std::nullopt);
  }
  position.set_number(entry.number);
  position.set_hash(hash);
  position.set_epoch(parsed.epoch());
  position.set_format(parsed.format());
  return true;
}

}  // namespace troupe::journal
