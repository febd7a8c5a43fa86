#include "actors/blobs/blobs.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include "actors/cluster/cluster.hpp"

namespace troupe::actors {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr size_t kBlobChunkBytes = size_t{1} << 20;
constexpr uint64_t kMaxBlobBytes = uint64_t{6} << 30;
constexpr auto kChunkPatience = 60s;  // The last one waits for the whole blob's sync.

// A blob is named by its content, or is the log of an attempt on one node.
bool is_blob_name(const std::string& name, std::string* node = nullptr) {
  static const RE2 pattern(R"([0-9a-f]{64}|\d{1,20}@([\w.-]{1,63}))");
  return RE2::FullMatch(name, pattern, node);
}

std::unexpected<Refusal> no_blob_name() { return refusal(Refusal::Code::invalid, "that is not the name of a blob"); }

// Keeps it from being swept while the record that will name it is on its way.
void freshen(const fs::path& blob) { fs::last_write_time(blob, fs::file_time_type::clock::now()); }

void pour(const storage::File& file, const storage::ByteSink& sink) {
  for (uint64_t offset = 0;; offset += kBlobChunkBytes) {
    const std::string chunk = file.read(offset, kBlobChunkBytes);
    if (chunk.empty() || !sink(chunk) || chunk.size() < kBlobChunkBytes) return;
  }
}

Remote::Consumer draining_into(std::function<void(std::string_view)> take) {
  return [take = std::move(take)](const storage::ByteSource& source) -> std::expected<void, std::string> {
    for (auto bytes = source(); !bytes || !bytes->empty(); bytes = source()) {
      if (!bytes) return std::unexpected(bytes.error());
      take(*bytes);
    }
    return {};
  };
}

// The voters' answers to one replication.
struct Tally {
  std::mutex mutex;
  std::condition_variable changed;
  size_t stored = 0;
  size_t pending = 0;
  std::string failure;
};

}  // namespace

Blobs::Result<void> Blobs::push(Remote& coordinator, const std::string& name, const storage::File& file,
                                uint64_t& offset, bool last) {
  const uint64_t size = file.size();
  v1::PutBlob request;
  request.set_name(name);
  // Asking first spares the bytes that a coordinator has already.
  for (bool asking = last && offset == 0 && size > kBlobChunkBytes / 4; last || offset < size; asking = false) {
    request.set_offset(offset);
    request.set_data(asking ? ""
                            : file.read(offset, std::min<uint64_t>(kBlobChunkBytes, size - std::min(size, offset))));
    request.set_last(last && offset + request.data().size() >= size);
    const auto extent = reply_as<v1::BlobExtent>(coordinator.call(request, kChunkPatience));
    if (!extent) return std::unexpected(extent.error());
    offset = extent->size();
    if (extent->whole()) break;
  }
  return {};
}

Blobs::Result<void> Blobs::replicate(const std::string& name, const fs::path& file) {
  const auto view = membership_.view();
  const auto tally = std::make_shared<Tally>();
  const auto others = membership_.others();
  const auto content = std::make_shared<const storage::File>(file, O_RDONLY);
  tally->pending = std::ranges::count(*others, true, &Membership::Contact::voter);
  for (const Membership::Contact& contact : *others) {
    senders_.run([contact, name, content, tally] {
      uint64_t offset = 0;
      const auto pushed = Desk::guarded([&] { return push(*contact.bulk, name, *content, offset, true); });
      if (!contact.voter) return;
      const std::scoped_lock lock(tally->mutex);
      --tally->pending;
      tally->stored += pushed ? 1 : 0;
      if (!pushed) tally->failure = fmt::format("{}: {}", contact.name, pushed.error().message);
      tally->changed.notify_one();
    });
  }

  size_t wanted = majority_of(std::ranges::count_if(view->members(), votes));
  if (const v1::Member* self = find_member(view->members(), membership_.name())) {
    store_.adopt(file, name);
    freshen(store_.path(name));
    wanted -= votes(*self) ? 1 : 0;
  }
  std::unique_lock lock(tally->mutex);
  tally->changed.wait(lock, [&] { return tally->stored >= wanted || tally->stored + tally->pending < wanted; });
  if (tally->stored >= wanted) return {};
  return refusal(Refusal::Code::unavailable, "no majority of the coordinators could store it: " + tally->failure);
}

Blobs::Result<fs::path> Blobs::fetch(const std::string& name) {
  if (!is_blob_name(name)) return refusal(Refusal::Code::not_found, "there is no such blob");
  std::unique_lock lock(mutex_);
  fetched_.wait(lock, [&] { return !fetching_.contains(name); });
  if (store_.contains(name)) {
    freshen(store_.path(name));
    return store_.path(name);
  }
  fetching_.insert(name);
  lock.unlock();
  const auto got = Desk::guarded([&] { return download(name); });
  lock.lock();
  fetching_.erase(name);
  fetched_.notify_all();
  if (!got) return std::unexpected(got.error());
  return store_.path(name);
}

Blobs::Result<void> Blobs::download(const std::string& name) {
  v1::GetBlob request;
  request.set_name(name);
  const std::string copy = name + "~";
  Refusal failure{Refusal::Code::not_found, "no coordinator has the blob " + name};
  const auto others = membership_.others();
  for (const Membership::Contact& contact : *others) {
    fs::remove(partials_.path(copy));
    uint64_t size = partials_.append(copy, 0, "");
    const auto got = contact.bulk->download(
        request, draining_into([&](std::string_view bytes) { size = partials_.append(copy, size, bytes); }));
    if (got) {
      partials_.finish(copy, name);
      return {};
    }
    if (got.error().code == Refusal::Code::not_found) continue;
    failure = {Refusal::Code::unavailable,
               fmt::format("cannot fetch a blob from {}: {}", contact.name, got.error().message)};
  }
  return std::unexpected(failure);
}

Blobs::Result<std::string> Blobs::salvage(const std::string& name) {
  v1::MeasureBlob question;
  question.set_name(name);
  uint64_t longest = measure(name).size();
  std::shared_ptr<Remote> holder;
  const auto others = membership_.others();
  for (const Membership::Contact& contact : *others) {
    const auto extent = reply_as<v1::BlobExtent>(contact.bulk->call(question, 1s));
    if (!extent || extent->size() <= longest) continue;
    longest = extent->size();
    holder = contact.bulk;
  }
  if (longest == 0) return "";

  v1::GetBlob request;
  request.set_name(name);
  request.set_partial(true);
  v1::Identity self;
  self.set_rank(v1::Identity::COORDINATOR);
  storage::BlobStore::Draft draft(store_);
  const auto append = [&](std::string_view bytes) { return draft.append(bytes), true; };
  const auto copied = holder ? holder->download(request, draining_into(append)) : serve(request, self, append);
  if (!copied) return std::unexpected(copied.error());
  std::string salvaged = draft.finish();
  if (auto stored = replicate(salvaged, store_.path(salvaged)); !stored) return std::unexpected(stored.error());
  return salvaged;
}

void Blobs::add_services(Desk& desk) {
  desk.add_blocking<v1::PutBlob>(Desk::For::nodes, Desk::At::here, std::bind_front(&Blobs::put, this));
  desk.add_blocking<v1::MeasureBlob>(Desk::For::coordinators, Desk::At::here,
                                     [this](const v1::MeasureBlob& request, const v1::Identity&) -> Reply {
                                       if (!is_blob_name(request.name())) return no_blob_name();
                                       return make_body(measure(request.name()));
                                     });
}

v1::BlobExtent Blobs::measure(const std::string& name) {
  v1::BlobExtent extent;
  extent.set_whole(store_.contains(name));
  extent.set_size(extent.whole() ? fs::file_size(store_.path(name)) : partials_.size(name));
  return extent;
}

Reply Blobs::put(const v1::PutBlob& request, const v1::Identity& caller) {
  const std::string& name = request.name();
  std::string node;
  if (!is_blob_name(name, &node)) return no_blob_name();
  if (caller.rank() == v1::Identity::WORKER && node != caller.name()) {
    return refusal(Refusal::Code::denied, "a worker may store only the logs of its own attempts");
  }
  if (request.offset() > kMaxBlobBytes) return refusal(Refusal::Code::refused, "a blob is at most 6 GiB");

  if (!store_.contains(name)) {
    const uint64_t size = partials_.append(name, request.offset(), request.data());
    if (!request.last() || size != request.offset() + request.data().size()) return make_body(measure(name));
    partials_.finish(name, name);
  } else {
    // Another call may have linked it and not yet synced it.
    store_.adopt(store_.path(name), name);
    freshen(store_.path(name));
  }
  return make_body(measure(name));
}

// A worker gets only a blob whose content it can name, which it learns from a job that it was given.
Blobs::Result<void> Blobs::serve(const v1::GetBlob& request, const v1::Identity& caller,
                                 const storage::ByteSink& sink) {
  std::string node;
  if (!is_blob_name(request.name(), &node)) return no_blob_name();
  if (auto allowed = Desk::check(node.empty() ? Desk::For::nodes : Desk::For::coordinators, caller); !allowed) {
    return allowed;
  }
  const bool whole = store_.contains(request.name());
  if (!whole && !request.partial()) return refusal(Refusal::Code::not_found, "there is no such blob here");
  pour({whole ? store_.path(request.name()) : partials_.path(request.name()), O_RDONLY}, sink);
  return {};
}

}  // namespace troupe::actors
