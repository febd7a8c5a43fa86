// Keys, certificates, tokens and sealing.
#include <doctest/doctest.h>

#include <random>

#include "generations.hpp"
#include "runtime/security/profile.hpp"
#include "runtime/security/sealing.hpp"
#include "runtime/security/token.hpp"

namespace troupe::security {
namespace {

using namespace std::chrono_literals;

// Each way to cut the text short, and to flip a bit in one byte of it.
std::vector<std::string> damaged_forms(const std::string& text) {
  std::vector<std::string> forms;
  for (size_t i = 0; i < text.size(); ++i) {
    forms.push_back(text.substr(0, i));
    forms.emplace_back(text)[i] ^= 1;
  }
  return forms;
}

TEST_CASE("a signature holds only for its key and its text") {
  const std::string key = generate_key();
  const std::string public_key = public_key_of(key);
  const std::string signature = sign(key, "text");
  CHECK(verify(public_key, "text", signature));
  CHECK_FALSE(verify(public_key, "other", signature));
  CHECK_FALSE(verify(public_key_of(generate_key()), "text", signature));
  CHECK_FALSE(verify(public_key + "x", "text", signature));
  for (const std::string& form : damaged_forms(public_key)) CHECK_FALSE(verify(form, "text", signature));
  for (const std::string& form : damaged_forms(signature)) CHECK_FALSE(verify(public_key, "text", form));
  CHECK_THROWS_AS(sign("garbage", "text"), std::runtime_error);
  CHECK_THROWS_AS(public_key_of(""), std::runtime_error);
}

TEST_CASE("a fingerprint is SHA-256") {
  CHECK(fingerprint("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("random text has two digits a byte and does not repeat") {
  const std::string text = random_hex(512);
  CHECK(text.size() == 1024);
  CHECK(text.find_first_not_of("0123456789abcdef") == std::string::npos);
  CHECK(text.substr(0, 512) != text.substr(512));
}

TEST_CASE("a certificate says whose it is, whatever the name") {
  const Authority authority = create_authority("test");
  for (const Subject& subject : std::vector<Subject>{{Kind::worker, "x,URI:troupe:admin: é#%"},
                                                     {Kind::admin},
                                                     {Kind::coordinator, "a"},
                                                     {Kind::coordinator, "b", "ci.example"},
                                                     {Kind::coordinator, "c", "127.0.0.1"},
                                                     {Kind::coordinator, "d", "::1"}}) {
    const Credential credential = issue(authority, subject);
    const CertificateFacts facts = inspect(credential.certificate).value();
    CHECK(facts.subject.kind == subject.kind);
    CHECK(facts.subject.name == subject.name);
    CHECK(facts.subject.host == subject.host);
    CHECK(facts.fingerprint == fingerprint(public_key_of(credential.key)));
  }
  CHECK_FALSE(inspect(authority.certificate));
  CHECK_FALSE(inspect("garbage"));
  CHECK_FALSE(inspect({}));
}

TEST_CASE("a certificate's life is counted from its issue, to the second") {
  const auto before = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  const CertificateFacts facts = inspect(issue(create_authority("test"), {}, 5s).certificate).value();
  CHECK(facts.issued >= before);
  CHECK(facts.issued <= std::chrono::system_clock::now());
  CHECK(facts.expires == facts.issued + 5s);
}

TEST_CASE("a key can be certified again, by a later generation") {
  const auto all = generations(2);
  const Credential first = issue(all[0], {Kind::coordinator, "a"});
  const std::string second = certify(all[1], {Kind::coordinator, "a"}, public_key_of(first.key), 1h);
  CHECK(inspect(second)->fingerprint == inspect(first.certificate)->fingerprint);
  CHECK(issued_by(second, all[1].certificate));
  CHECK_FALSE(issued_by(second, all[0].certificate));
  CHECK_FALSE(issued_by(first.certificate, all[1].certificate));
  CHECK_FALSE(issued_by("garbage", all[1].certificate));
  CHECK(authority_fingerprint(all[1].certificate) == fingerprint(public_key_of(all[1].key)));
}

TEST_CASE("nothing is issued from a damaged authority, for what is no key, or for a host that is not ASCII") {
  const Authority authority = create_authority("test");
  CHECK_THROWS_AS(issue({"garbage", authority.key}, {}), std::runtime_error);
  CHECK_THROWS_AS(issue({authority.certificate, "garbage"}, {}), std::runtime_error);
  CHECK_THROWS_AS(certify(authority, {}, "garbage", 1h), std::runtime_error);
  CHECK_THROWS_AS(issue(authority, {Kind::coordinator, "a", "é.example"}), std::runtime_error);
}

TEST_CASE("a profile survives its file, and a damaged one is refused") {
  const Authority authority = create_authority("test");
  Profile profile{{"a:1", "[::1]:2"}, authority.certificate, issue(authority, {Kind::admin})};
  const std::string text = encode(profile);
  const auto decoded = decode(text);
  REQUIRE(decoded);
  CHECK(decoded->addresses == profile.addresses);
  CHECK(decoded->authority == profile.authority);
  CHECK(decoded->credential == profile.credential);

  CHECK_FALSE(decode(text.substr(0, text.size() / 2)));
  CHECK_FALSE(decode("[]"));
  profile.authority.clear();
  CHECK_FALSE(decode(encode(profile)));
}

TEST_CASE("any token survives as one plain word") {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    JoinToken token{random_hex(1 + random() % 32), random_hex(32), std::vector<std::string>(1 + random() % 5)};
    for (std::string& address : token.addresses) {
      while (random() % 16 != 0) address += static_cast<char>(random());
    }
    const std::string word = encode(token);
    CHECK(word.find_first_not_of("0123456789abcdefghijklmnopqrstuvwxyz_") == std::string::npos);
    const JoinToken decoded = decode_token(" " + word + "\r\n").value();
    CHECK(decoded.secret == token.secret);
    CHECK(decoded.authority == token.authority);
    CHECK(decoded.addresses == token.addresses);
  }
}

TEST_CASE("a damaged token is refused, and not quoted") {
  const JoinToken token{random_hex(16), random_hex(32), {"[::1]:7400"}};
  const std::string word = encode(token);
  for (const std::string& form : damaged_forms(word)) {
    const auto decoded = decode_token(form);
    REQUIRE_FALSE(decoded);
    CHECK_FALSE(decoded.error().contains(token.secret));
  }
  CHECK(decode_token(word.substr(0, 50)).error().contains("cut short"));
  CHECK(decode_token(std::string(1 << 20, 'x')).error().contains("longer than"));
  CHECK(decode_token(encode(JoinToken{token.secret, token.authority, {}})).error().contains("no coordinator"));
}

TEST_CASE("sealed text opens only whole, with its key and its binding") {
  const std::string key = generate_secret_key();
  const std::string sealed = seal(key, "here", "the plain text");
  CHECK(unseal(key, "here", sealed) == "the plain text");
  CHECK_FALSE(sealed.contains("plain"));
  CHECK(sealed != seal(key, "here", "the plain text"));
  CHECK_FALSE(unseal(key, "there", sealed));
  CHECK_FALSE(unseal(generate_secret_key(), "here", sealed));
  CHECK_FALSE(unseal("short", "here", sealed));
  for (const std::string& form : damaged_forms(sealed)) CHECK_FALSE(unseal(key, "here", form));
  CHECK(unseal(key, {}, seal(key, {}, {})) == "");
  CHECK_THROWS_AS(seal("short", "here", "text"), std::runtime_error);
}

TEST_CASE("an envelope opens only whole, for its recipient") {
  const std::string key = generate_secret_key();
  const std::string envelope = close_envelope(envelope_public_key(key), "the plain text").value();
  CHECK(open_envelope(key, envelope) == "the plain text");
  CHECK_FALSE(open_envelope(generate_secret_key(), envelope));
  CHECK_FALSE(open_envelope("short", envelope));
  for (const std::string& form : damaged_forms(envelope)) CHECK_FALSE(open_envelope(key, form));
  CHECK_FALSE(close_envelope("short", "text"));
  CHECK_FALSE(close_envelope(std::string(32, '\0'), "text"));
}

TEST_CASE("a recovery key survives as text, and a damaged one is refused") {
  const std::string key = generate_secret_key();
  const std::string text = encode_recovery_key(key);
  CHECK(decode_recovery_key(text + "\n").value() == key);
  for (const std::string& form : damaged_forms(text)) CHECK_FALSE(decode_recovery_key(form));
  CHECK_FALSE(decode_recovery_key(encode_recovery_key("short")));
}

}  // namespace
}  // namespace troupe::security
