#include "formats/yaml/document.hpp"

#include <fmt/core.h>
#include <yaml.h>

#include <new>

#include "formats/text.hpp"
#include "formats/yaml/builder.hpp"
#include "formats/yaml/scalar.hpp"
#include "formats/yaml/source.hpp"

namespace troupe::formats::yaml {
namespace {

std::string_view view_of(const yaml_char_t* text) { return text != nullptr ? reinterpret_cast<const char*>(text) : ""; }

Diagnostic diagnostic_at(const yaml_mark_t& mark, std::string message) {
  return {static_cast<uint32_t>(mark.line + 1), static_cast<uint32_t>(mark.column + 1), std::move(message)};
}

// libyaml's parser and its current event.
class EventReader {
 public:
  explicit EventReader(std::string_view text) : text_(text) {
    if (yaml_parser_initialize(&parser_) == 0) throw std::bad_alloc();
    const char* bytes = text.empty() ? "" : text.data();
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(bytes), text.size());
  }
  EventReader(const EventReader&) = delete;
  EventReader& operator=(const EventReader&) = delete;
  ~EventReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  bool advance() {
    yaml_event_delete(&event_);
    return yaml_parser_parse(&parser_, &event_) != 0;
  }

  const yaml_event_t& event() const { return event_; }

  // Why `advance` failed.
  Diagnostic error() const {
    if (parser_.error == YAML_MEMORY_ERROR) throw std::bad_alloc();
    const SourceLines lines(text_);
    if (parser_.error == YAML_READER_ERROR) {
      return lines.diagnostic_at(parser_.problem_offset, fmt::format("not a UTF-8 text file: {}", parser_.problem));
    }

    const yaml_mark_t& mark = parser_.problem_mark;
    const std::string_view line = lines.line(mark.line + 1);
    if (mark.column < line.size() && line[mark.column] == '\t') {
      return diagnostic_at(mark, "YAML does not allow a tab here; indent with spaces");
    }
    return syntax_error(line);
  }

 private:
  Diagnostic syntax_error(std::string_view line) const {
    const std::string_view problem = parser_.problem;
    const std::string_view context = parser_.context != nullptr ? parser_.context : "";
    if (context.ends_with("quoted scalar") && problem.starts_with("found unexpected")) {
      return diagnostic_at(parser_.context_mark, "invalid YAML: this quote is never closed");
    }
    if (context.ends_with("simple key")) {
      return diagnostic_at(parser_.context_mark, "invalid YAML: expected ': ' after this key; check its indentation");
    }

    std::string message = fmt::format("invalid YAML: {}", problem);
    if (!context.empty()) message += fmt::format(" {} that starts on line {}", context, parser_.context_mark.line + 1);
    if (problem.starts_with("mapping values")) {
      message += "; check the indentation, or quote a value that contains ': '";
    } else if (context.contains("flow") && line.contains("${{")) {
      message += "; quote an expression inside [ ] or { }";
    }
    return diagnostic_at(parser_.problem_mark, std::move(message));
  }

  std::string_view text_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
};

Builder::Start start_of(const yaml_event_t& event, const yaml_char_t* anchor) {
  return {static_cast<uint32_t>(event.start_mark.line + 1), static_cast<uint32_t>(event.start_mark.column + 1),
          view_of(anchor)};
}

Checked<void> build_scalar(const yaml_event_t& event, Builder& builder) {
  const auto& scalar = event.data.scalar;
  const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  const auto kind = scalar_kind(text, view_of(scalar.tag), scalar.style == YAML_PLAIN_SCALAR_STYLE);
  if (!kind) return std::unexpected(diagnostic_at(event.start_mark, kind.error()));
  return builder.add_scalar(start_of(event, scalar.anchor), *kind, text);
}

Checked<void> build_collection(const yaml_event_t& event, const auto& data, Node::Kind kind, Builder& builder) {
  const std::string_view tag = view_of(data.tag);
  if (!tag.empty() && tag != "!" && tag != (kind == Node::Kind::kMapping ? YAML_MAP_TAG : YAML_SEQ_TAG)) {
    return std::unexpected(diagnostic_at(event.start_mark, "unknown YAML tag " + in_quotes(tag)));
  }
  return builder.open(start_of(event, data.anchor), kind);
}

Checked<void> build(const yaml_event_t& event, Builder& builder) {
  switch (event.type) {
    case YAML_SCALAR_EVENT:
      return build_scalar(event, builder);
    case YAML_ALIAS_EVENT:
      return builder.add_alias(start_of(event, nullptr), view_of(event.data.alias.anchor));
    case YAML_SEQUENCE_START_EVENT:
      return build_collection(event, event.data.sequence_start, Node::Kind::kSequence, builder);
    case YAML_MAPPING_START_EVENT:
      return build_collection(event, event.data.mapping_start, Node::Kind::kMapping, builder);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      return builder.close();
    default:
      return {};
  }
}

}  // namespace

Checked<Document> Document::parse(std::string_view text) {
  Document document;
  document.memory_ = std::make_unique<std::pmr::monotonic_buffer_resource>();
  Builder builder(*document.memory_);
  EventReader reader(text);

  size_t documents = 0;
  while (reader.event().type != YAML_STREAM_END_EVENT) {
    if (!reader.advance()) return std::unexpected(reader.error());
    const yaml_event_t& event = reader.event();
    if (event.type == YAML_DOCUMENT_START_EVENT && ++documents > 1) {
      return std::unexpected(diagnostic_at(event.start_mark, "a second YAML document starts here; a file holds one"));
    }
    if (auto built = build(event, builder); !built) return std::unexpected(std::move(built.error()));
  }
  document.root_ = builder.root();
  return document;
}

}  // namespace troupe::formats::yaml
