#include "runtime/keeper/masker.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <random>

#include "runtime/keeper/masking/mask_stream.hpp"
#include "runtime/keeper/masking/secret_forms.hpp"

namespace troupe::keeper::test {
namespace {

Masker masker_of(const std::vector<std::string>& secrets) {
  Masker masker;
  for (const std::string& secret : secrets) masker.add(secret);
  return masker;
}

std::string random_word(std::mt19937& random, std::string_view alphabet, std::size_t length) {
  std::string word(length, ' ');
  for (char& c : word) c = alphabet[random() % alphabet.size()];
  return word;
}

std::string mask_naively(const std::vector<std::string>& secrets, const std::string& text) {
  std::string covered(text.size(), ' ');
  for (const std::string& secret : secrets) {
    for (const std::string& form : secret_forms(secret)) {
      for (auto at = text.find(form); at != std::string::npos; at = text.find(form, at + 1)) {
        covered.replace(at, form.size(), form.size(), 'x');
      }
    }
  }
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (covered[i] == ' ') out += text[i];
    if (covered[i] == 'x' && (i == 0 || covered[i - 1] == ' ')) out += "***";
  }
  return out;
}

}  // namespace

TEST_CASE("masking agrees with a naive search however the input is split") {
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    std::mt19937 random(seed);
    const std::string_view alphabet = seed % 2 == 0 ? "ab" : "abc\n";
    std::vector<std::string> secrets(1 + random() % (seed % 10 == 0 ? 40 : 4));
    for (std::string& secret : secrets) secret = random_word(random, alphabet, 1 + seed % 7 + random() % 8);
    std::string text;
    while (text.size() < 200) text += random_word(random, alphabet, random() % 20) + secrets[random() % secrets.size()];
    const std::string expected = mask_naively(secrets, text);

    SecretSet set;
    for (const std::string& secret : secrets) set.add(secret);
    REQUIRE(mask_text(set, text) == expected);
    for (const std::size_t longest : {1, 5, 60}) {
      MaskStream stream(set);
      std::string out;
      for (std::string_view rest = text; !rest.empty();) {
        const std::string_view piece = rest.substr(0, 1 + random() % longest);
        stream.feed(piece, out);
        rest.remove_prefix(piece.size());
      }
      stream.flush(out);
      REQUIRE(out == expected);
    }
  }
}

TEST_CASE("secrets that overlap become one mask") {
  CHECK(masker_of({"abcdef", "defghi", "cd"}).mask("-abcdefghi-cd-") == "-***-***-");
}

TEST_CASE("a blank secret masks nothing") {
  const Masker masker = masker_of({"", " \n"});
  CHECK(masker.mask("a \n b") == "a \n b");
}

TEST_CASE("a secret added in the middle of a stream leaves the others in force") {
  SecretSet secrets;
  secrets.add("first-secret");
  MaskStream stream(secrets);
  std::string out;
  stream.feed("second first-", out);
  secrets.add("second");
  stream.feed("secret second", out);
  stream.flush(out);
  CHECK(out == "second *** ***");
}

TEST_CASE("the rest of a secret is masked even if its beginning had to be flushed") {
  SecretSet secrets;
  secrets.add("topsecret");
  MaskStream stream(secrets);
  std::string out;
  stream.feed("top", out);
  stream.flush(out);
  stream.feed("secret!", out);
  CHECK(out == "top***!");
}

TEST_CASE("base64 is masked at all three alignments") {
  const Masker masker = masker_of({"correct horse"});
  CHECK(masker.mask("Y29ycmVjdCBob3JzZQ==") == "***");
  CHECK(masker.mask("Y29ycmVjdCBob3JzZSEh") == "***SEh");
  CHECK(masker.mask("YWNvcnJlY3QgaG9yc2Uh") == "YW***Uh");
  CHECK(masker.mask("YTpjb3JyZWN0IGhvcnNlIQ==") == "YTp***IQ==");
}

TEST_CASE("a line break anywhere in base64 exposes only one short piece") {
  const Masker masker = masker_of({"ghs_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL"});
  const std::string encoded = "Z2hzXzAxMjM0NTY3ODlhYmNkZWZnaGlqa2xtbm9wcXJzdHV2d3h5ekFCQ0RFRkdISUpLTA==";
  for (std::size_t at = 0; at < encoded.size(); ++at) {
    std::string shown = masker.mask(std::string(encoded).insert(at, "\n"));
    std::erase_if(shown, [](char c) { return c == '*' || c == '\n' || c == '='; });
    CHECK_MESSAGE(shown.size() <= 13, shown);
  }
}

TEST_CASE("no short piece of a long secret's base64 is a mask") {
  std::mt19937 random(2);
  for (std::size_t length = 8; length < 200; ++length) {
    for (const std::string& form : secret_forms(random_word(random, "abcdefgh", length))) REQUIRE(form.size() >= 8);
  }
}

TEST_CASE("what set -x prints and URL escapes in lower case are masked") {
  const Masker masker = masker_of({"it's/ö"});
  CHECK(masker.mask(R"(+ echo 'it'\''s/ö')") == "+ echo '***'");
  CHECK(masker.mask("it%27s%2f%c3%b6") == "***");
}

TEST_CASE("URL, JSON and workflow command escapes are masked") {
  const Masker masker = masker_of({"p@ss \"w/ö\"<1>%"});
  for (const char* form : {"p%40ss%20%22w%2F%C3%B6%22%3C1%3E%25", "p%40ss+%22w%2F%C3%B6%22%3C1%3E%25",
                           R"(p@ss \"w/ö\"<1>%)", R"(p@ss \"w/\u00f6\"<1>%)", R"(p@ss \"w\/\u00f6\"<1>%)",
                           R"(p@ss \"w/ö\"\u003c1\u003e%)", R"(p@ss "w/ö"<1>%25)"}) {
    CHECK(masker.mask(form) == "***");
  }
}

TEST_CASE("a PEM key is masked whatever separates its lines") {
  const auto joined = [](const std::string& separator) {
    return "-----BEGIN KEY-----" + separator + "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC" + separator + "Qg==" + separator +
           "-----END KEY-----";
  };
  for (const char* stored : {"\n", "\r\n"}) {
    const Masker masker = masker_of({joined(stored) + stored});
    for (const char* printed : {"\n", "\r\n", " ", "\\n"}) {
      const std::string out = masker.mask(joined(printed));
      CHECK_MESSAGE(out.find_first_not_of("*\r\n \\n") == std::string::npos, out);
    }
  }
}

TEST_CASE("a pretty-printed JSON secret leaves unrelated braces and letters alone") {
  const std::string secret = "{\n  \"token\": \"abc123\",\n  \"list\": [\n    1,\n    \"a\"\n  ]\n}\n";
  const Masker masker = masker_of({secret});
  CHECK(masker.mask("f() { echo \"a\" [1, 2]; }\n{\n}\n") == "f() { echo \"a\" [1, 2]; }\n{\n}\n");
  CHECK(masker.mask(secret) == "***\n");
  CHECK(masker.mask("{ \"token\": \"abc123\", }") == "{ *** }");
}

TEST_CASE("thousands of secrets stay in a handful of automata") {
  std::mt19937 random(1);
  SecretSet secrets;
  std::string text;
  std::size_t most = 0;
  for (int i = 0; i < 3000; ++i) {
    const std::string secret = random_word(random, "0123456789abcdef", 20);
    secrets.add(secret);
    text += secret;
    most = std::max(most, secrets.automata().size());
  }
  CHECK(most <= 6);
  CHECK(mask_text(secrets, "<" + text + ">") == "<***>");
}

}  // namespace troupe::keeper::test
