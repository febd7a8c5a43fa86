#include "cli/snapshot/snapshot.hpp"

#include <doctest/doctest.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>

namespace troupe::cli {
namespace {

namespace fs = std::filesystem;

// A directory `tree` to take snapshots of with real git, and `copy`, where real tar unpacks them.
class Workshop {
 public:
  Workshop() {
    std::string name = fs::temp_directory_path() / "troupe-snapshot-test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    root_ = name;
    fs::create_directory(root_ / "tree");
    std::ofstream(root_ / "config") << "[user]\nname = A\nemail = a@example.com\n[init]\ndefaultBranch = main\n"
                                       "[protocol \"file\"]\nallow = always\n";
    setenv("GIT_CONFIG_GLOBAL", (root_ / "config").c_str(), 1);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop() {
    std::error_code ignored;
    fs::remove_all(root_, ignored);
  }

  fs::path path(const char* name) const { return root_ / name; }
  std::string in_tree(const std::string& script) const { return shell("cd tree\n" + script); }
  std::string in_copy(const std::string& script) const { return shell("cd copy\n" + script); }
  std::string copied_files() const {
    return in_copy("find . -path ./.git -prune -o ! -type d -printf '%P\\n' | LC_ALL=C sort | xargs");
  }

  Source copy(uint32_t depth = 1, const char* from = "tree") const {
    Source source = find_source(root_ / from);
    const Result<Listing> listing = list_snapshot(source, depth);
    REQUIRE_MESSAGE(listing, listing.error().message);
    std::ofstream archive(root_ / "snapshot.tar");
    REQUIRE(write_archive(*listing, [&](std::string_view bytes) { return (archive << bytes).good(); }));
    archive.close();
    CHECK(shell("rm -rf copy; mkdir copy; LC_ALL=C tar -xf snapshot.tar -C copy") == "");
    return source;
  }

 private:
  std::string shell(const std::string& script) const {
    FILE* pipe = popen(("set -e; exec 2>&1; cd '" + root_.native() + "'\n" + script).c_str(), "r");
    std::string output;
    for (int byte = fgetc(pipe); byte != EOF; byte = fgetc(pipe)) output += static_cast<char>(byte);
    REQUIRE_MESSAGE(pclose(pipe) == 0, output);
    if (output.ends_with('\n')) output.pop_back();
    return output;
  }

  fs::path root_;
};

constexpr const char* kThreeCommits = R"(git init -q; mkdir src
  for n in 1 2 3; do echo $n > src/a; git add .; git commit -qm $n; git tag v$n; done)";

TEST_CASE_FIXTURE(Workshop, "a snapshot is the work tree as it is, from its top, and leaves it untouched") {
  in_tree(kThreeCommits);
  in_tree(R"(echo '*.o' > .gitignore; touch gone kept.o; git add -f .; git commit -qm more; git switch -qc topic
    rm gone; echo changed > src/a; touch ignored.o; echo true > new; chmod 755 new; ln -s src/a link
    mkdir data; touch data/troupe.lock data/admin.profile)");
  const std::string fingerprint = "find . -printf '%p %T@ %s\\n' | sort | cksum";
  const std::string before = in_tree(fingerprint);

  const Source source = copy(1, "tree/src");
  CHECK(in_tree(fingerprint) == before);
  CHECK(copied_files() == ".gitignore kept.o link new src/a");
  CHECK(in_copy("./new; readlink link; cat link") == "src/a\nchanged");
  CHECK(in_copy("git status --short --branch") == "## topic\n D gone\n M src/a\n?? link\n?? new");
  CHECK(in_copy("git rev-list HEAD") == source.sha);
  CHECK(origin_of(source).ref() == "refs/heads/topic");
  CHECK(origin_of(source).repository() == "local/tree");
}

TEST_CASE_FIXTURE(Workshop, "the depth says how much history comes along") {
  in_tree(kThreeCommits);
  copy(2);
  CHECK(in_copy("git rev-list --count HEAD; git tag") == "2");
  copy(0);
  CHECK(in_copy("git fsck; git rev-list --count HEAD; git tag | xargs") == "3\nv1 v2 v3");
}

TEST_CASE_FIXTURE(Workshop, "no credential, hook or local path comes along") {
  in_tree(kThreeCommits);
  in_tree(R"(git remote add origin https://me:hunter2@example.com/team/app.git
    git config http.extraheader hunter2; echo hunter2 > .git/hooks/pre-commit)");
  CHECK(origin_of(copy()).repository() == "team/app");
  CHECK(in_copy("git remote get-url origin") == "https://example.com/team/app");
  CHECK(in_copy("grep -rlE 'hunter2|troupe-snapshot-test|a@example.com' . || true") == "");
}

TEST_CASE_FIXTURE(Workshop, "git's variables, as inside a hook, cannot turn a snapshot on the user's index") {
  in_tree(kThreeCommits);
  const std::string before = in_tree("touch staged; git add staged; cksum .git/index");
  setenv("GIT_INDEX_FILE", path("tree/.git/index").c_str(), 1);
  copy();
  unsetenv("GIT_INDEX_FILE");
  CHECK(in_tree("cksum .git/index") == before);
}

TEST_CASE_FIXTURE(Workshop, "a repository without commits has a snapshot") {
  in_tree("git init -qb start; touch a");
  CHECK(copy().sha == "");
  CHECK(in_copy("git status --short --branch") == "## No commits yet on start\n?? a");
}

TEST_CASE_FIXTURE(Workshop, "a linked work tree with a detached HEAD is copied at its own commit") {
  in_tree(kThreeCommits);
  in_tree("git worktree add -q --detach ../linked v2");
  CHECK(copy(1, "linked").ref == "");
  CHECK(in_copy("git status --short; git log --format=%s; cat src/a") == "2\n2");
}

TEST_CASE_FIXTURE(Workshop, "a shallow repository and one with SHA-256 ids have snapshots") {
  in_tree("git init -q --object-format=sha256; for n in 1 2; do git commit -q --allow-empty -m $n; done");
  in_tree("git clone -q --no-local --depth 1 . ../shallow");
  copy(0, "shallow");
  CHECK(in_copy("git status --short; git log --format=%s") == "2");
}

TEST_CASE_FIXTURE(Workshop, "a submodule is an empty directory that git can fill") {
  in_tree(R"(git init -q ../library; cd ../library; echo '*.o' > .gitignore; git add .; git commit -qm 1; cd ../tree
    git init -q; git submodule -q add ../library lib; git commit -qm 1; touch lib/new lib/built.o)");
  copy();
  CHECK(copied_files() == ".gitmodules");
  CHECK(fs::is_directory(path("copy/lib")));
  CHECK(in_copy("git submodule -q update --init 2>/dev/null; ls -A lib | xargs") == ".git .gitignore");
}

TEST_CASE_FIXTURE(Workshop, "an untracked repository's files come along without its history") {
  in_tree("git init -q; git init -q inner; echo '*.o' > inner/.gitignore; touch inner/new inner/built.o");
  copy();
  CHECK(copied_files() == "inner/.gitignore inner/new");
}

TEST_CASE_FIXTURE(Workshop, "files behind a directory that became a link stay out") {
  in_tree(kThreeCommits);
  in_tree("mv src ../private; ln -s ../private src");
  copy();
  CHECK(in_tree("tar -tf ../snapshot.tar | grep -v '^.git'") == "src");
}

TEST_CASE_FIXTURE(Workshop, "odd names survive") {
  in_tree("git init -q");
  const std::vector<std::string> names = {"-rf", "a b", "new\nline", "\"é日本\\", "latin\xe9", std::string(250, 'n')};
  for (const std::string& name : names) std::ofstream(path("tree") / name) << name;
  copy();
  for (const std::string& name : names) CHECK(read_file(path("copy") / name, 1000).value_or("") == name);
}

TEST_CASE_FIXTURE(Workshop, "outside git a snapshot is the directory's files") {
  in_tree("mkdir -p a/b empty data; touch a/b/c .hidden data/troupe.lock; mkfifo pipe");
  CHECK_FALSE(copy().is_git);
  CHECK(copied_files() == ".hidden a/b/c");
  CHECK(fs::is_directory(path("copy/empty")));
}

TEST_CASE_FIXTURE(Workshop, "a tree past the limit is refused without being read") {
  in_tree("truncate -s 5G huge");
  const Result<Listing> listing = list_snapshot(find_source(path("tree")), 1);
  REQUIRE_FALSE(listing);
  CHECK(listing.error().message.contains("limit of 4096 MiB at huge"));
}

TEST_CASE("a remote is read without its credentials, and a local one not at all") {
  const auto remote_at = [](const std::string& url) {
    const auto remote = find_remote("[remote \"fork\"]\n\turl = h:x/y\n[remote \"origin\"]\n\turl = " + url + "\n");
    return remote ? remote->host + " " + remote->path : "none";
  };
  CHECK(remote_at("git@example.com:team/app.git") == "example.com team/app");
  CHECK(remote_at("ssh://git@example.com:2222/group/team/app/") == "example.com group/team/app");
  CHECK(remote_at("https://me:p@ss@example.com/team/app.js") == "example.com team/app.js");
  CHECK(remote_at("/home/me/app") == "none");
  CHECK(remote_at("file:///home/me/app") == "none");
  CHECK(remote_at("../app") == "none");
}

}  // namespace
}  // namespace troupe::cli
