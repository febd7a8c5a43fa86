#include "actors/api/log_reader.hpp"

#include <doctest/doctest.h>

#include <random>

#include "storage/temporary_directory.hpp"

namespace troupe::actors {
namespace {

std::string text_of(LogReader reader, const v1::ReadLogRequest& request, uint64_t* next_offset = nullptr) {
  reader.select(request);
  std::string text;
  while (!reader.at_end()) {
    const v1::LogPage page = reader.next_page();
    for (const v1::LogEntry& entry : page.entries()) text += entry.data();
    if (next_offset != nullptr) *next_offset = page.next_offset();
  }
  return text;
}

TEST_CASE("a log that is read while it grows, cut at any byte, comes out whole and once") {
  std::mt19937 random(1);
  std::string written;
  std::string log;
  for (int i = 0; i < 200; ++i) {
    const std::string text(random() % (i % 20 == 0 ? 300'000 : 100), static_cast<char>(i));
    written += text;
    keeper::append_record(log, v1::LogRecord::OUTPUT, 1, i, text);
  }

  const storage::TemporaryDirectory directory("troupe-test-");
  const auto path = directory.path() / "log";
  std::string read;
  uint64_t offset = 0;
  for (size_t size = 0; size < log.size();) {
    size = std::min(log.size(), size + random() % 100'000);
    storage::replace_file(path, log.substr(0, size));
    v1::ReadLogRequest request;
    request.set_offset(offset);
    read += text_of(LogReader(path), request, &offset);
  }
  CHECK(read == written);
  CHECK(text_of(LogReader(log), {}) == written);
}

TEST_CASE("the epilogue follows the last whole record, once") {
  std::string log;
  for (const char* text : {"whole", "torn"}) keeper::append_record(log, v1::LogRecord::OUTPUT, 1, 0, text);
  log.pop_back();
  google::protobuf::RepeatedPtrField<v1::LogEntry> epilogue;
  epilogue.Add()->set_data(", lost");

  v1::ReadLogRequest request;
  for (const char* expected : {"whole, lost", ""}) {
    LogReader reader(log);
    reader.set_epilogue(epilogue);
    uint64_t offset = 0;
    CHECK(text_of(std::move(reader), request, &offset) == expected);
    request.set_offset(offset);
  }
}

TEST_CASE("a step's tail is its last records, and an offset that is no record's gives nothing") {
  std::string log;
  for (const char* text : {"aaa", "bbb", "ccc"}) keeper::append_record(log, v1::LogRecord::OUTPUT, 1, 0, text);
  keeper::append_record(log, v1::LogRecord::OUTPUT, 2, 0, "later");

  v1::ReadLogRequest request;
  request.set_step(1);
  request.set_tail_bytes(4);
  CHECK(text_of(LogReader(log), request) == "bbbccc");
  for (const uint64_t offset : {uint64_t{1}, uint64_t{log.size() + 1}, UINT64_MAX}) {
    request.set_offset(offset);
    CHECK(text_of(LogReader(log), request).empty());
  }
}

}  // namespace
}  // namespace troupe::actors
