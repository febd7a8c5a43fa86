#include "cli/address_book.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "cli/file.hpp"
#include "formats/settings/address.hpp"
#include "formats/text.hpp"

namespace troupe::cli {
namespace {

constexpr size_t kMaxLearnedAddresses = 64;
constexpr size_t kMaxAddressFileBytes = 64 << 10;

std::vector<std::string> addresses_in(std::string_view list) {
  std::vector<std::string> addresses;
  for (const std::string_view part : formats::split(list, ',')) {
    const std::string_view address = formats::trimmed(part);
    if (addresses.size() < kMaxLearnedAddresses && formats::is_host_and_port(address)) addresses.emplace_back(address);
  }
  std::ranges::sort(addresses);
  return addresses;
}

}  // namespace

AddressBook::AddressBook(std::vector<std::string> own, std::filesystem::path file)
    : own_(std::move(own)), file_(std::move(file)) {
  if (const auto list = read_file(file_, kMaxAddressFileBytes)) learned_ = addresses_in(*list);
}

std::vector<std::string> AddressBook::addresses() const {
  std::vector<std::string> all = own_;
  for (const std::string& address : learned_) {
    if (std::ranges::count(all, address) == 0) all.push_back(address);
  }
  return all;
}

void AddressBook::learn(std::string_view list) {
  if (list == last_list_) return;
  last_list_ = list;
  std::vector<std::string> listed = addresses_in(list);
  if (listed.empty() || listed == learned_) return;
  learned_ = std::move(listed);
  if (!file_.empty()) save();
}

// Other commands may read and write the file meanwhile. It is not synced, since the next reply repairs it.
void AddressBook::save() const {
  std::error_code ignored;
  create_directories(file_.parent_path(), ignored);
  std::string draft = file_.native() + ".XXXXXX";
  const Descriptor file(mkstemp(draft.data()));
  if (!file) return;
  const bool written = write_all(file, fmt::format("{}\n", fmt::join(learned_, ",")));
  if (!written || rename(draft.c_str(), file_.c_str()) != 0) unlink(draft.c_str());
}

}  // namespace troupe::cli
