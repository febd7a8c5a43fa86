#include "formats/settings/settings.hpp"

#include <random>

#include "formats/settings/address.hpp"
#include "workflows.hpp"

namespace troupe::formats {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::string>;

constexpr std::string_view kFullConfig = R"(slots: 0
labels: [GPU, 3.10]
log-level: warning
shutdown-deadline: 1m30s
coordinators: '[::1]:7000'
advertise: build-1.example
etcd:
  peer-port: 2390
  endpoints: [10.0.0.1:2379]
)";

std::string config_errors(std::string_view text) {
  const auto config = parse_node_config(text);
  return config ? "" : listed(config.error());
}

Changes changes_between(std::string_view before, std::string_view after) {
  return compare_configs(parse_node_config(before).value(), parse_node_config(after).value());
}

std::string refusal_of(std::string_view name, std::string_view value) {
  v1::Settings settings;
  const auto assigned = assign_setting(settings, name, value);
  return assigned ? "" : assigned.error();
}

TEST_CASE("a duration is described exactly, and read back") {
  CHECK(describe_duration(0ms) == "0s");
  CHECK(describe_duration(250ms) == "250ms");
  CHECK(describe_duration(90min) == "1h30m");
  CHECK(describe_duration(720h) == "30d");
  CHECK(parse_duration("90s").value() == 90s);
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const std::chrono::milliseconds duration((random() >> (random() % 64)) % (kMaxDuration.count() + 1));
    REQUIRE(parse_duration(describe_duration(duration)).value() == duration);
  }
}

TEST_CASE("a duration needs units in order, and has a limit") {
  for (const char* text : {"", "5", "s", "-1s", "1.5s", "1s1m", "1s1s", "1m5", "1 s", "1w", "1sm"}) {
    CHECK(parse_duration(text).error().contains("is not a duration"));
  }
  for (const char* text : {"36500d1ms", "99999999999999999999s", "9223372036854775807d"}) {
    CHECK(parse_duration(text).error().contains("100 years"));
  }
}

TEST_CASE("an address is a host and a port") {
  for (const char* text : {"a:1", "a-b.c_d.:65535", "10.0.0.1:80", "[::1]:80"}) CHECK(is_host_and_port(text));
  for (const char* text : {"a", "a:", ":1", "a:0", "a:65536", "::1:80", "[a]:1", "a b:1", "http://a:1", "a,b:1"}) {
    CHECK_FALSE(is_host_and_port(text));
  }
}

TEST_CASE("a node config becomes its message") {
  CHECK(
      parse_node_config(kFullConfig).value().ShortDebugString() ==
      R"(slots: 0 labels: "gpu" labels: "3.10" log_level: WARNING shutdown_deadline_ms: 90000 )"
      R"(coordinators: "[::1]:7000" advertise: "build-1.example" etcd { peer_port: 2390 endpoints: "10.0.0.1:2379" })");
  CHECK(parse_node_config("\xef\xbb\xbfslots: 2\r\nlabels:\r\n").value().ShortDebugString() == "slots: 2");
  CHECK(parse_node_config("# nothing\n").value().ByteSizeLong() == 0);
}

TEST_CASE("every error of a node config is reported at its place") {
  CHECK(config_errors(R"(slots: -1
log_level: info
log-level: warn
shutdown-deadline: 10ms
labels: ['', {a: b}]
coordinators: [host]
advertise: host:1
etcd: {peer-port: 99999999999999999999, programme: a}
slots: [1]
)") == R"(1:8: 'slots': '-1' is not a whole number
2:1: unknown key 'log_level'; did you mean 'log-level'?
3:12: 'log-level': unknown value 'warn'; did you mean 'warning'?
4:20: 'shutdown-deadline': the least is 1s
5:10: 'labels': '' is not a label, which has from 1 to 256 bytes
5:14: expected a single value in 'labels', but found a mapping
6:16: 'coordinators': 'host' is not HOST:PORT
7:12: 'advertise': 'host:1' is not a host name or an IP address, without a port
8:19: 'peer-port': the most is 65535
8:41: unknown key 'programme'; did you mean 'program'?
9:1: duplicate key 'slots'; it is already defined on line 1
9:8: expected a single value in 'slots', but found a list)");
  CHECK(config_errors("- a") == "1:1: expected a mapping in a node config");
  CHECK(config_errors(std::string(kMaxNodeConfigBytes + 1, ' ')).contains("1 MiB"));
}

TEST_CASE("a damaged node config is refused with a position, or is within its limits") {
  constexpr std::string_view kPieces = "0a:-[]{},\n '&*\xff";
  std::mt19937 random(2);
  for (int round = 0; round < 2000; ++round) {
    std::string text(kFullConfig);
    for (int edit = 0; edit < 2; ++edit) text[random() % text.size()] = kPieces[random() % kPieces.size()];
    const auto config = parse_node_config(text);
    REQUIRE((config ? check_limits(*config).has_value() : config.error().at(0).line > 0));
  }
}

TEST_CASE("a node config is told from other files by its keys") {
  CHECK(looks_like_node_config(kFullConfig));
  CHECK(looks_like_node_config("slot: 1"));
  for (const char* text : {"", "name: a\nenv: {}", "labels: a\njobs: {}", "services: {}\nlabels: a", "slots: ["}) {
    CHECK_FALSE(looks_like_node_config(text));
  }
}

TEST_CASE("configs are compared by what takes effect") {
  const Changes none = changes_between("labels: [a, b]", "{labels: [B, a], log-level: info, etcd: {program: etcd}}");
  CHECK(none.changed.empty());
  CHECK(none.needs_restart.empty());
  const Changes all = changes_between("", kFullConfig);
  CHECK(all.changed == Words{"slots", "labels", "log-level", "shutdown-deadline", "coordinators"});
  CHECK(all.needs_restart == Words{"advertise", "etcd.peer-port", "etcd.endpoints"});
}

TEST_CASE("every setting can be set to what is shown") {
  v1::Settings settings;
  for (const ShownSetting& shown : show_settings({})) {
    CHECK(shown.is_default);
    CHECK(assign_setting(settings, shown.name, shown.value).has_value());
  }
  CHECK(settings.lost_link_grace_ms() == 120'000);
  for (const ShownSetting& shown : show_settings(settings)) {
    CHECK_FALSE(shown.is_default);
    CHECK(shown.value == shown.default_value);
  }
  CHECK(field_of_setting("lost-link-grace").value() == "lost_link_grace_ms");
}

TEST_CASE("a setting is refused past its limits, as text and as a message") {
  CHECK(refusal_of("lost_link_grace_ms", "1s").ends_with("did you mean 'lost-link-grace'?"));
  CHECK(refusal_of("heartbeat-interval", "2m") == "'heartbeat-interval': the most is 1m");
  CHECK(refusal_of("backups-kept", "4294967297") == "'backups-kept': the most is 4294967295");

  v1::Settings settings;
  CHECK(check_limits(settings).has_value());
  settings.set_backup_directory("backups");
  CHECK(check_limits(settings).error() == "'backup-directory': 'backups' is not an absolute path");
  settings.set_run_retention_ms(~uint64_t{0});
  CHECK(check_limits(settings).error() == "'run-retention': the most is 36500d");
  settings.set_spawn_peers(0);
  CHECK(check_limits(settings).error() == "'spawn-peers': the least is 1");
}

}  // namespace
}  // namespace troupe::formats
