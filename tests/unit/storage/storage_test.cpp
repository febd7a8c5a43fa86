#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include "storage/blob_store.hpp"
#include "storage/data_directory.hpp"
#include "storage/rocks_store.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

std::map<fs::path, fs::file_time_type> contents(const fs::path& directory) {
  std::map<fs::path, fs::file_time_type> found{{directory, fs::last_write_time(directory)}};
  for (const auto& entry : fs::recursive_directory_iterator(directory)) found[entry.path()] = entry.last_write_time();
  return found;
}

TEST_CASE("a data directory that is in use, newer or someone else's is refused untouched") {
  const TemporaryDirectory parent("troupe-test-");
  const fs::path path = parent.path() / "data";
  const auto refusal = [&] {
    const auto before = contents(path);
    const auto claimed = DataDirectory::claim(path);
    CHECK(contents(path) == before);
    return claimed ? "" : claimed.error();
  };
  {
    const auto held = DataDirectory::claim(path);
    REQUIRE(held);
    CHECK(refusal().contains("in use"));
  }
  CHECK(refusal().empty());
  replace_file(path / "format", std::to_string(kFormatVersion + 1));
  CHECK(refusal().contains("newer"));
  fs::remove(path / "format");
  fs::remove(path / kLockFile);
  CHECK(refusal().contains("not a Troupe data directory"));
}

// Before any store is opened here, since RocksDB's threads do not survive a fork.
TEST_CASE("a store whose process died keeps every write, wherever its log's padding begins") {
  const TemporaryDirectory directory("troupe-test-");
  const auto value = [](int i) { return std::string(static_cast<size_t>(i) * 7919 % 400'000, static_cast<char>(i)); };
  for (int life = 0; life < 20; ++life) {
    const pid_t child = ::fork();
    if (child == 0) {
      const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
      for (int i = life * 5; i < life * 5 + 5; ++i) store->apply({{std::to_string(i), value(i)}}).value();
      ::_exit(0);
    }
    ::waitpid(child, nullptr, 0);
  }
  const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
  for (int i = 0; i < 100; ++i) REQUIRE((store->get(std::to_string(i)) == value(i)));
}

TEST_CASE("a power cut that keeps a later unsynced write and loses an earlier one takes back both") {
  const TemporaryDirectory directory("troupe-test-");
  // With their headers, keys and lengths, these fill one 32 KiB block of the log each.
  constexpr size_t kBlock = 32 << 10;
  const std::string value(kBlock - 25, 'v');
  {
    const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
    REQUIRE(store->apply({{"a", value}}));
    for (const char* key : {"b", "c"}) REQUIRE(store->apply_unsynced({{key, value}}));
  }
  for (const auto& file : fs::directory_iterator(directory.path() / "store")) {
    if (file.path().extension() != ".log") continue;
    replace_file(file, read_file(file).replace(kBlock, kBlock, kBlock, '\0'));
  }
  const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
  CHECK(store->get("a"));
  CHECK_FALSE(store->get("b"));
  CHECK_FALSE(store->get("c"));
}

TEST_CASE("a store becomes another's checkpoint, but not a directory that holds no store") {
  const TemporaryDirectory directory("troupe-test-");
  const fs::path copy = directory.path() / "copy";
  const auto source = open_store(directory.path() / "source", Lifetime::durable).value();
  REQUIRE(source->apply_unsynced({{"new", "1"}}));
  REQUIRE(source->checkpoint(copy));
  REQUIRE(source->apply({{"later", "2"}}));
  {
    const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
    REQUIRE(store->apply({{"old", "0"}}));
    CHECK_FALSE(store->replace_with(directory.path() / "absent"));
    CHECK(store->get("old"));
    REQUIRE(store->replace_with(copy));
    CHECK_FALSE(fs::exists(copy));
    REQUIRE(store->apply({{"own", "3"}}));
  }
  const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
  CHECK(store->scan({"a", "z"}, 9).size() == 2);
  CHECK(store->get("new"));
  CHECK(store->get("own"));
}

TEST_CASE("a store keeps its writes when it is opened again, and scans within a range") {
  const TemporaryDirectory directory("troupe-test-");
  {
    const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
    REQUIRE(store->apply({{"a", "0"}, {"b1", "1"}, {"b2", "2"}, {"b\xff", "3"}, {"c", "4"}}));
    REQUIRE(store->apply({{"b1", std::nullopt}}));
  }
  const auto store = open_store(directory.path() / "store", Lifetime::durable).value();
  CHECK_FALSE(store->get("b1"));
  CHECK(store->scan(Range::starting_with("b"), 9).size() == 2);
  CHECK(store->scan(Range::starting_with("b"), 1).at(0).value == "2");
  CHECK(store->scan(Range::starting_with("b\xff"), 9).size() == 1);
}

TEST_CASE("a blob has its digest for a name, and only once it is finished") {
  const TemporaryDirectory directory("troupe-test-");
  BlobStore blobs(directory.path() / "blobs");
  BlobStore::Draft(blobs).append("abandoned");
  CHECK(fs::is_empty(directory.path() / "blobs/drafts"));

  for (int upload = 0; upload < 2; ++upload) {
    BlobStore::Draft draft(blobs);
    draft.append("a");
    draft.append("bc");
    const std::string name = draft.finish();
    CHECK(name == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    CHECK(read_file(blobs.path(name)) == "abc");
  }
  for (const char* name : {"", "drafts", "../troupe.lock"}) CHECK_FALSE(blobs.contains(name));
}

TEST_CASE("the next temporary directory removes that of a killed process, and no other") {
  const TemporaryDirectory living("troupe-sweep-");
  const pid_t child = ::fork();
  if (child == 0) {
    const TemporaryDirectory doomed("troupe-sweep-");
    replace_file(living.path() / "doomed", doomed.path().string());
    ::_exit(0);
  }
  ::waitpid(child, nullptr, 0);
  const fs::path abandoned = read_file(living.path() / "doomed");
  REQUIRE(fs::exists(abandoned));
  const TemporaryDirectory next("troupe-sweep-");
  CHECK_FALSE(fs::exists(abandoned));
  CHECK(fs::exists(living.path()));
}

}  // namespace
}  // namespace troupe::storage
