#include <doctest/doctest.h>

#include <atomic>
#include <cstdlib>
#include <random>
#include <thread>

#include "storage/backup.hpp"
#include "storage/file.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::storage {
namespace {

namespace fs = std::filesystem;

struct Backed {
  Backed() {
    std::mt19937 random(1);
    while (blob.size() < 600'000) blob += static_cast<char>(random());
    replace_file(at("one"), blob);
    replace_file(at("empty"), "");
    REQUIRE(store->apply({{"blob", "one"}}));
  }

  fs::path at(const std::string& name) const { return directory.path() / name; }

  std::string write() {
    std::string stream;
    const BlobChoice choose = [&](const Reader& copy) { return std::vector{at(*copy.get("blob")), at("empty")}; };
    REQUIRE(write_backup(*store, at("scratch"), choose, [&](std::string_view bytes) {
      stream += bytes;
      return true;
    }));
    CHECK_FALSE(fs::exists(at("scratch")));
    return stream;
  }

  std::expected<int64_t, std::string> read(std::string_view stream) const {
    const auto source = [&] {
      const std::string_view piece = stream.substr(0, 7001);
      stream.remove_prefix(piece.size());
      return std::string(piece);
    };
    return read_backup(source, at("restored"), at("blobs"));
  }

  std::string refusal(std::string_view stream) const {
    const auto result = read(stream);
    REQUIRE_FALSE(result);
    CHECK_FALSE(fs::exists(at("restored")));
    CHECK((!fs::exists(at("blobs")) || fs::is_empty(at("blobs"))));
    return result.error();
  }

  // The archive that tar makes of a label and of what the script adds.
  std::string tar(const std::string& label, const std::string& script, const std::string& names) const {
    const std::string command = "cd '" + directory.path().string() + "' && echo " + label + " >troupe-backup && " +
                                script + " && tar -Pcf made.tar troupe-backup " + names;
    REQUIRE(std::system(command.c_str()) == 0);
    return read_file(at("made.tar"));
  }

  TemporaryDirectory directory{"troupe-test-"};
  std::unique_ptr<DiskStore> store = open_store(at("source"), Lifetime::durable).value();
  std::string blob;
};

TEST_CASE_FIXTURE(Backed, "a backup of a store in use holds a prefix of its writes, and the chosen blobs") {
  std::atomic<int> written = 0;
  std::jthread writer([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++written) {
      store->apply_unsynced({{"n" + std::to_string(written), ""}, {"count", std::to_string(written + 1)}}).value();
    }
  });
  while (written < 100) std::this_thread::yield();
  const std::string stream = write();
  writer = {};

  CHECK(read(stream).value() > 0);
  CHECK((read_file(at("blobs/one")) == blob));
  CHECK(fs::is_empty(at("blobs/empty")));
  CHECK(read(stream).error().contains("exists already"));
  const auto restored = open_store(at("restored"), Lifetime::durable).value();
  const size_t count = std::stoul(restored->get("count").value());
  CHECK(count >= 100);
  CHECK(restored->scan(Range::starting_with("n"), SIZE_MAX).size() == count);
}

TEST_CASE_FIXTURE(Backed, "a backup that is cut short or damaged is refused and leaves nothing") {
  const std::string stream = write();
  for (size_t tenth = 0; tenth < 10; ++tenth) {
    CHECK(refusal(stream.substr(0, stream.size() * tenth / 10)).contains("cut short"));
    std::string damaged = stream;
    damaged[stream.size() * tenth / 10 + 30'000] ^= 1;
    CHECK(refusal(damaged).contains("damaged"));
  }
  CHECK(refusal(stream.substr(0, stream.size() - 1)).contains("cut short"));
  const auto failing = [] { return std::expected<std::string, std::string>(std::unexpect, "the peer left"); };
  CHECK(read_backup(failing, at("restored"), at("blobs")).error().contains("the peer left"));
}

TEST_CASE_FIXTURE(Backed, "a backup that is newer, or holds anything but its own plain files, is refused") {
  CHECK(refusal(std::string(5000, 'x')).contains("not a Troupe backup"));
  CHECK(refusal(tar("99 0", "mkdir store", "")).contains("newer"));
  CHECK(refusal(tar("1 0", "ln -s ../one store/link", "store/link")).contains("not a plain file"));
  CHECK(refusal(tar("1 0", "true", "store/../one")).contains("no part of a backup"));
}

TEST_CASE_FIXTURE(Backed, "a backup ends with an error when its receiver stops or a blob is gone") {
  CHECK_FALSE(write_backup(*store, at("scratch"), nullptr, [](std::string_view) { return false; }));
  const BlobChoice missing = [&](const Reader&) { return std::vector{at("gone")}; };
  CHECK(write_backup(*store, at("scratch"), missing, [](std::string_view) { return true; }).error().contains("gone"));
  CHECK_FALSE(fs::exists(at("scratch")));
}

}  // namespace
}  // namespace troupe::storage
