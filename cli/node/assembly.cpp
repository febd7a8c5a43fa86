#include "cli/node/assembly.hpp"

#include "cli/node/host.hpp"

namespace troupe::cli {
namespace {

entity::KernelLimits kernel_limits(const Assembly::Settings& node) {
  return {.drops_dead_letters = node.lifetime == storage::Lifetime::temporary};
}

}  // namespace

Assembly::Assembly(actors::Membership& membership, Settings settings)
    : blobs_(settings.directory / "blobs", membership),
      actors_(actor_threads()),
      worker_(worker_parts(membership, settings)) {
  if (settings.cluster_store) {
    coordinator_.emplace(Coordinator::Parts{.directory = settings.directory,
                                            .store = std::move(settings.cluster_store),
                                            .membership = membership,
                                            .blobs = blobs_,
                                            .actors = actors_,
                                            .limits = kernel_limits(settings),
                                            .suspect = settings.suspect,
                                            .etcd = settings.etcd,
                                            .endpoint = settings.endpoint,
                                            .spool_path = std::bind_front(&Worker::spool_path, &worker_),
                                            .report_changed = std::bind_front(&Worker::send_heartbeat, &worker_),
                                            .failed = settings.failed});
  } else {
    cache_sweeper_.emplace(actors::Sweeper::Parts{blobs_, membership});
  }
  if (settings.lifetime == storage::Lifetime::durable) storage::sync_directory(settings.directory);
}

Worker::Parts Assembly::worker_parts(actors::Membership& membership, const Settings& settings) {
  Worker::Parts parts{.directory = settings.directory,
                      .lifetime = settings.lifetime,
                      .isolation = settings.isolation,
                      .facts = {membership.name(), settings.environment},
                      .secrets = settings.secrets,
                      .membership = membership,
                      .blobs = blobs_,
                      .actors = actors_,
                      .limits = kernel_limits(settings),
                      .suspect = settings.suspect,
                      .doubt = settings.doubt,
                      .failed = settings.failed};
  if (!settings.cluster_store) return parts;
  parts.open_own_line = [this](actors::Line::Listener worker) {
    return coordinator_->switchboard().open_own_line(std::move(worker));
  };
  parts.ask_own_coordinator = [this](entity::Body request) { return coordinator_->front().await(std::move(request)); };
  parts.report = [this] { return coordinator_->report(); };
  return parts;
}

void Assembly::start(v1::Capacity capacity) {
  coordinator_ ? coordinator_->start() : cache_sweeper_->start();
  worker_.start(std::move(capacity));
}

void Assembly::stop(const std::function<void(std::string_view)>& finished) {
  if (coordinator_) coordinator_->stop_intake();
  finished("intake");
  worker_.leave();
  finished("leaving");
  if (coordinator_) coordinator_->hand_over();
  finished("hand-over");
  worker_.drain();
  finished("draining");
  coordinator_ ? coordinator_->close() : cache_sweeper_->stop();
}

}  // namespace troupe::cli
