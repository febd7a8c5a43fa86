#include "rig.hpp"

namespace troupe::keeper::test {
namespace {

v1::KeeperReply hash_in(const Job& job, const std::vector<std::string>& patterns) {
  v1::KeeperRequest request = job.request();
  request.mutable_hash()->set_workspace(job.place.work() + "/w");
  for (const std::string& pattern : patterns) request.mutable_hash()->add_patterns(pattern);
  return job.rig.call(request);
}

// Computed by other tools.
std::string digest_of_files(Job& job, const std::string& files) {
  return job.output_of("cd w; sha256sum " + files + R"( | perl -ne 'print pack("H64", $_)' | sha256sum | head -c 64)");
}

}  // namespace

TEST_CASE("hashFiles finds the files that GitHub finds, in its order") {
  Rig rig(each_isolation());
  Job job(rig);
  job.output_of(
      "mkdir -p w/{a/b,.h,z}; echo outside >outside; cd w; mkfifo a/fifo; ln -s z link; ln -s .. z/loop\n"
      "for f in x.lock a/x.lock a/b/x.lock a/b/y a.txt .h/x.lock z/q; do echo $f >$f; done");

  const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
      {{"**/x.lock"}, ".h/x.lock a/b/x.lock a/x.lock x.lock"},
      {{"a"}, "a/b/x.lock a/b/y a/x.lock"},
      {{"./a/", "!a/b"}, "a/x.lock"},
      {{"a/**", "!**/*.lock", "a/x.*"}, "a/b/y a/x.lock"},
      {{"z/q", "a.txt", "z/q"}, "z/q a.txt"},
      {{"z/q\n# comment\n *.[t]x? "}, "a.txt z/q"},
      {{"*/q"}, "z/q"},
      {{"--follow-symbolic-links", "**/q"}, "link/q z/q"},
      {{job.place.work() + "/*/a.txt", job.place.work() + "/outside"}, "a.txt"},
  };
  for (const auto& test : cases) {
    CHECK_MESSAGE(hash_in(job, test.first).digest() == digest_of_files(job, test.second), test.first.front());
  }
  CHECK(hash_in(job, {"missing/**"}).has_digest());
  CHECK(hash_in(job, {"missing/**"}).digest().empty());
  CHECK(hash_in(job, {"../outside"}).error().message().contains(".."));
}

TEST_CASE("hashFiles reads only what the job may read") {
  Rig rig(Isolation::namespaces);
  Job job(rig);
  job.output_of("mkdir w; echo >w/locked; chmod 000 w/locked; ln -s " + rig.client->log_path(job.name).string() +
                " w/log");
  CHECK(hash_in(job, {"locked"}).error().message().contains("Permission denied"));
  CHECK(hash_in(job, {"log"}).digest().empty());
}

}  // namespace troupe::keeper::test
