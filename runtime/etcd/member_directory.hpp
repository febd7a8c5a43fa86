#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace troupe::etcd {

// The files of one member.
class MemberDirectory {
 public:
  explicit MemberDirectory(std::filesystem::path path) : path_(std::move(path)) {}

  std::filesystem::path data() const { return path_ / "data"; }
  std::filesystem::path authority() const { return path_ / "authority.pem"; }
  // The certificate and its key are one file, so that they are replaced together.
  std::filesystem::path credential() const { return path_ / "credential.pem"; }

  // False while the member has neither voted nor acknowledged anything, and so can begin afresh.
  bool has_data() const;

  // Drops what cannot be written. Of the log, the last 1 to 2 MiB are kept.
  void append_to_log(std::string_view text) const;
  std::string log_tail() const;

 private:
  std::filesystem::path log() const { return path_ / "etcd.log"; }
  std::filesystem::path former_log() const { return path_ / "etcd.log.1"; }

  std::filesystem::path path_;
};

}  // namespace troupe::etcd
