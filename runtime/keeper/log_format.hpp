// A log is one append-only file of records, each a header and then its text. This is a stored format.
//
//   byte 0       the format's tag, 0xA1
//   byte 1       kind
//   bytes 2-5    operation
//   bytes 6-11   Unix time in milliseconds
//   bytes 12-15  length of the text
//
// Numbers are little-endian. A reader ignores a last record that is not all there.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "proto/keeper.pb.h"

namespace troupe::keeper {

inline constexpr std::size_t kRecordHeaderBytes = 16;
inline constexpr std::size_t kMaxRecordTextBytes = std::size_t{1} << 20;

struct RecordHeader {
  v1::LogRecord::Kind kind = v1::LogRecord::OUTPUT;
  std::uint32_t operation = 0;
  std::int64_t unix_ms = 0;
  std::uint32_t length = 0;  // Of the text, at most kMaxRecordTextBytes.
};

std::array<char, kRecordHeaderBytes> encode_header(const RecordHeader& header);

// The header at the start of `bytes`, or nothing if they are too few or are not a header.
std::optional<RecordHeader> decode_header(std::string_view bytes);

// Appends one record to `log`, or several of the same kind if the text is too long for one.
void append_record(std::string& log, v1::LogRecord::Kind kind, std::uint32_t operation, std::int64_t unix_ms,
                   std::string_view text);

}  // namespace troupe::keeper
