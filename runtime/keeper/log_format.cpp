#include "runtime/keeper/log_format.hpp"

namespace troupe::keeper {
namespace {

constexpr std::uint8_t kFormatTag = 0xA1;

struct HeaderField {
  std::size_t offset;
  std::size_t bytes;
};

constexpr HeaderField kTagField{0, 1};
constexpr HeaderField kKindField{1, 1};
constexpr HeaderField kOperationField{2, 4};
constexpr HeaderField kTimeField{6, 6};
constexpr HeaderField kLengthField{12, 4};

void put_field(std::array<char, kRecordHeaderBytes>& header, HeaderField field, std::uint64_t value) {
  for (std::size_t i = 0; i < field.bytes; ++i) header[field.offset + i] = static_cast<char>(value >> (8 * i));
}

std::uint64_t get_field(std::string_view header, HeaderField field) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < field.bytes; ++i) {
    value |= std::uint64_t{static_cast<std::uint8_t>(header[field.offset + i])} << (8 * i);
  }
  return value;
}

}  // namespace

std::array<char, kRecordHeaderBytes> encode_header(const RecordHeader& header) {
  std::array<char, kRecordHeaderBytes> bytes{};
  put_field(bytes, kTagField, kFormatTag);
  put_field(bytes, kKindField, header.kind);
  put_field(bytes, kOperationField, header.operation);
  put_field(bytes, kTimeField, header.unix_ms);
  put_field(bytes, kLengthField, header.length);
  return bytes;
}

std::optional<RecordHeader> decode_header(std::string_view bytes) {
  if (bytes.size() < kRecordHeaderBytes || get_field(bytes, kTagField) != kFormatTag) return std::nullopt;
  const auto kind = static_cast<int>(get_field(bytes, kKindField));
  const auto length = static_cast<std::uint32_t>(get_field(bytes, kLengthField));
  if (!v1::LogRecord::Kind_IsValid(kind) || length > kMaxRecordTextBytes) return std::nullopt;
  return RecordHeader{.kind = static_cast<v1::LogRecord::Kind>(kind),
                      .operation = static_cast<std::uint32_t>(get_field(bytes, kOperationField)),
                      .unix_ms = static_cast<std::int64_t>(get_field(bytes, kTimeField)),
                      .length = length};
}

void append_record(std::string& log, v1::LogRecord::Kind kind, std::uint32_t operation, std::int64_t unix_ms,
                   std::string_view text) {
  do {
    const std::string_view piece = text.substr(0, kMaxRecordTextBytes);
    const auto header = encode_header({kind, operation, unix_ms, static_cast<std::uint32_t>(piece.size())});
    log.append(header.data(), header.size()).append(piece);
    text.remove_prefix(piece.size());
  } while (!text.empty());
}

}  // namespace troupe::keeper
