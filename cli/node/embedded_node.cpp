// The node of `troupe run`.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include "actors/cluster/founding.hpp"
#include "cli/node/assembly.hpp"
#include "cli/node/host.hpp"
#include "runtime/transport/channel.hpp"
#include "storage/temporary_directory.hpp"

namespace troupe::cli {
namespace {

// Jobs find what the caller's shell finds. A secret reaches only the steps that name it.
actors::Environment callers_environment(const actors::Variables& secrets) {
  actors::Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  for (const auto& [name, value] : secrets) environment.erase(name);
  environment.erase(transport::kPollIntervalVariable);
  return environment;
}

// It has no keys, since nobody can reach it.
std::unique_ptr<storage::DiskStore> found_temporary(actors::Membership& membership,
                                                    const std::filesystem::path& directory) {
  membership.amend_identity([](v1::NodeIdentity& identity) { identity.set_name(host_name()); });
  auto store = open_store_or_throw(directory / "cluster", storage::Lifetime::temporary);
  v1::Settings settings;
  settings.set_unmatched_timeout_ms(0);  // No other node can come.
  if (auto founded = actors::found_cluster(*store, "local", {membership.name()}, settings); !founded) {
    throw std::runtime_error(founded.error());
  }
  membership.accept(actors::view_in(*store).value());
  return store;
}

Assembly::Settings embedded_settings(const EmbeddedOptions& options, actors::Membership& membership,
                                     const std::filesystem::path& directory) {
  return {.directory = directory,
          .lifetime = storage::Lifetime::temporary,
          .isolation = keeper::Isolation::none,
          .environment = callers_environment(options.secrets),
          .secrets = options.secrets,
          .cluster_store = found_temporary(membership, directory),
          .doubt = [](const std::string&) {},
          .failed = [](const std::string& error) { spdlog::critical("cannot write the temporary store: {}", error); }};
}

}  // namespace

struct EmbeddedNode::Parts {
  explicit Parts(const EmbeddedOptions& options)
      : assembly(membership, embedded_settings(options, membership, directory.path())) {
    v1::Capacity capacity;
    capacity.set_slots(options.slots.value_or(default_slots()));
    capacity.set_any_label(true);
    assembly.start(std::move(capacity));
  }

  storage::TemporaryDirectory directory{"troupe-run-"};
  actors::Membership membership{{}};
  Assembly assembly;
};

EmbeddedNode::EmbeddedNode(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

EmbeddedNode::~EmbeddedNode() = default;

std::expected<std::unique_ptr<EmbeddedNode>, std::string> EmbeddedNode::start(const EmbeddedOptions& options) try {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("node"));
  spdlog::set_pattern("troupe: %v");
  spdlog::set_level(spdlog::level::err);
  prepare_process();
  return std::unique_ptr<EmbeddedNode>(new EmbeddedNode(std::make_unique<Parts>(options)));
} catch (const std::exception& error) {
  return std::unexpected(error.what());
}

std::shared_ptr<grpc::Channel> EmbeddedNode::channel() const {
  return parts_->assembly.coordinator()->server().in_process_channel();
}

}  // namespace troupe::cli
