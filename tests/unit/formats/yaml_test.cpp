#include "formats/yaml/document.hpp"
#include "workflows.hpp"

namespace troupe::formats {
namespace {

std::string yaml_error(std::string_view text) {
  const auto document = yaml::Document::parse(text);
  return document ? "" : listed({document.error()});
}

yaml::Node::Kind kind_of(std::string_view text) { return yaml::Document::parse(text).value().root().kind(); }

TEST_CASE("scalars follow the core schema of YAML 1.2") {
  for (const char* text :
       {"on", "yes", "1_000", "12:30", "2001-01-01", "'1'", "!!str true", "inf", "-0x1", "1e", "."}) {
    CHECK_MESSAGE(kind_of(text) == yaml::Node::Kind::kString, std::string(text));
  }
  for (const char* text : {"0755", "0o17", "0xFF", "+1.5e3", ".5", "-.inf", "!!float 1"}) {
    CHECK_MESSAGE(kind_of(text) == yaml::Node::Kind::kNumber, std::string(text));
  }
  CHECK(kind_of("TRUE") == yaml::Node::Kind::kBool);
  CHECK(kind_of("~") == yaml::Node::Kind::kNull);
}

TEST_CASE("columns count characters, after a byte order mark and with CRLF") {
  const auto document = yaml::Document::parse("\uFEFFé😀: x\r\nrun: |\r\n  a\r\n  b\r\n");
  CHECK(document.value().root().find("é😀")->column() == 5);
  CHECK(document->root().find("run")->line() == 2);
  CHECK(document->root().find("run")->text() == "a\nb\n");
}

TEST_CASE("UTF-16 with a byte order mark is read") {
  std::string text = "\xFF\xFE";
  for (const char letter : with_step("run: make")) text += {letter, '\0'};
  CHECK(valid_workflow(text).jobs(0).body().steps(0).run().text() == "make");
}

TEST_CASE("an alias stands for its anchor") {
  const auto document = yaml::Document::parse("a: &list [1, 2]\nb: *list\n");
  CHECK(document.value().root().find("b")->items()[1].number() == 2);
  CHECK(yaml_error("a: &self [*self]").starts_with("1:11: no anchor 'self' ends before this alias"));
}

TEST_CASE("broken YAML is explained at its position") {
  CHECK(yaml_error("a:\n\tb: 1\n") == "2:1: YAML does not allow a tab here; indent with spaces");
  CHECK(yaml_error("a: 'open\nb: 1\n") == "1:4: invalid YAML: this quote is never closed");
  CHECK(yaml_error("a: 1\né: \xFF\n").starts_with("2:4: not a UTF-8 text file"));
  CHECK(yaml_error("a: 1\n---\nb: 2\n") == "2:1: a second YAML document starts here; a file holds one");
  CHECK(yaml_error("run: echo a: b").ends_with("quote a value that contains ': '"));
  CHECK(yaml_error("a: [${{ b }}]").ends_with("quote an expression inside [ ] or { }"));
  CHECK(yaml_error("if: !cancelled()").ends_with("quote a value that starts with '!'"));
  CHECK(yaml_error("if: ! cancelled()").ends_with("quote a value that starts with '!'"));
  CHECK(yaml_error("a: {{ b }}").starts_with("1:5: a key must be text"));
}

TEST_CASE("nesting and aliases are bounded without being expanded") {
  CHECK(yaml_error(std::string(100'000, '[')) == "1:31: nested deeper than the limit of 30 levels");

  std::string wide = "- &a0 [x]\n";
  std::string deep = wide;
  for (int level = 1; level < 40; ++level) {
    const std::string anchor = "- &a" + std::to_string(level);
    const std::string alias = "*a" + std::to_string(level - 1);
    wide.append(anchor).append(" [").append(alias).append(", ").append(alias).append("]\n");
    deep.append(anchor).append(" [").append(alias).append("]\n");
  }
  CHECK(yaml_error(wide).contains("with its aliases expanded, the file is past the limit"));
  CHECK(yaml_error(deep).contains("nested deeper"));
}

}  // namespace
}  // namespace troupe::formats
