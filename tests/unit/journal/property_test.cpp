#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "replicas.hpp"

namespace troupe::journal {
namespace {

// Each commit appends a word to a text, as its leader read it. So every store must hold a prefix of one text, and the
// longest text that was acknowledged must be a prefix of it too. A broken rule throws std::logic_error.
class Storm : public Replicas {
 public:
  explicit Storm(uint64_t seed) : Replicas(3 + seed % 3, seed), random_(seed), journals_(nodes.size()) {
    if (seed % 2 == 0) log.on_timeout = [this](auto waited) { now += waited; };
  }

  // Returns the text.
  std::string blow() {
    log.faults = {.lose_request = 0.05, .lose_reply = 0.05, .apply_late = 0.05, .read_stale = 0.2};
    for (int round = 0; round < 300; ++round) {
      for (size_t i = 0; i < nodes.size(); ++i) operate(i);
      if (one_in(5)) disturb(random_() % nodes.size());
      if (one_in(10)) trim();
      run(1ms * (random_() % 120));
    }
    heal();
    return acknowledged_;
  }

 private:
  static void require(bool holds, const char* rule) {
    if (!holds) throw std::logic_error(rule);
  }
  static std::string text_of(const storage::Reader& store) { return store.get("text").value_or(""); }
  bool one_in(unsigned count) { return random_() % count == 0; }

  void operate(size_t index) {
    Node& node = nodes[index];
    if (!node.replica || node.paused) return;
    const std::string text = text_of(node.store);
    require(text.starts_with(acknowledged_) || acknowledged_.starts_with(text), "a store has diverged");
    if (node.is(Standing::behind)) fetch_checkpoint(node);
    if (node.is(Standing::leading)) {
      require(epochs_.emplace(node->status().epoch, index).first->second == index, "an epoch has two leaders");
      if (one_in(10)) std::ignore = node->share();
    }
    if (!journals_[index]) journals_[index] = node->journal();
    for (size_t left = random_() % 4; left > 0 && journals_[index]; --left) commit(journals_[index]);
  }

  void commit(std::unique_ptr<Journal>& journal) {
    std::string text = text_of(journal->committed());
    storage::Writes batch;
    if (!one_in(4)) batch["text"] = text += " " + std::to_string(++words_);
    if (!journal->commit(batch)) return journal.reset();
    require(text.starts_with(acknowledged_), "a commit has lost an acknowledged one");
    acknowledged_ = text;
  }

  void fetch_checkpoint(Node& node) {
    const Node& source = nodes[random_() % nodes.size()];
    if (source.replica && source->status().shared && source->status().applied >= trimmed_) copy(source, node);
  }

  void disturb(size_t index) {
    Node& node = nodes[index];
    if (!node.replica) return start(node);
    if (std::exchange(node.paused, false)) return;
    if (std::exchange(node.client.partition, Partition::none) != Partition::none) return;
    switch (random_() % 5) {
      case 0:
        node.paused = true;
        return;
      case 1:
        node.client.partition = one_in(2) ? Partition::requests : Partition::replies;
        return;
      case 2:
        return node->hand_over(one_in(2) ? "" : nodes[random_() % nodes.size()].name);
      default:
        journals_[index].reset();
        node.replica.reset();
        if (one_in(2)) node.store.cut_power(random_() % 30);
    }
  }

  void trim() {
    std::vector<uint64_t> synced;
    synced.reserve(nodes.size());
    for (const Node& node : nodes) synced.push_back(node.replica ? node->status().synced : 0);
    std::ranges::sort(synced, std::greater());
    trimmed_ = std::max(trimmed_, synced[nodes.size() / 2]);
    log.trim(trimmed_);
  }

  void heal() {
    log.faults = {};
    for (Node& node : nodes) {
      node.paused = false;
      node.client.partition = Partition::none;
      if (!node.replica) start(node);
    }
    for (int round = 0; round < 100; ++round) {
      for (size_t i = 0; i < nodes.size(); ++i) operate(i);
      run(100ms);
    }
    require(leaders().size() == 1, "there is not one leader");
    for (const Node& node : nodes) {
      require(node->status().current && text_of(node.store) == acknowledged_, "a replica has not caught up");
    }
  }

  std::mt19937_64 random_;
  std::vector<std::unique_ptr<Journal>> journals_;
  std::map<uint64_t, size_t> epochs_;
  std::string acknowledged_;
  uint64_t words_ = 0;
  uint64_t trimmed_ = 0;
};

TEST_CASE("under any faults, replicas keep one history with every acknowledged commit, and recover") {
  const char* asked = std::getenv("TROUPE_SEEDS");
  const uint64_t seeds = asked == nullptr ? 100 : std::stoull(asked);
  for (uint64_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    REQUIRE_NOTHROW(Storm(seed).blow());
  }
}

TEST_CASE("a seed replays exactly") { CHECK(Storm(7).blow() == Storm(7).blow()); }

TEST_CASE("a broken fence is caught") {
  int caught = 0;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    Storm storm(seed);
    storm.log.broken_fence = true;
    try {
      storm.blow();
    } catch (const std::logic_error& broken) {
      const std::string_view rule = broken.what();
      if (rule.contains("diverged") || rule.contains("lost")) ++caught;
    }
  }
  CHECK(caught > 0);
}

}  // namespace
}  // namespace troupe::journal
