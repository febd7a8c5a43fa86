#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::cli {

// Where a cluster's coordinators are: a profile's own addresses, then those that the cluster last listed.
class AddressBook {
 public:
  // `file` keeps the cluster's list between commands. It may be empty, missing, damaged or impossible to write.
  explicit AddressBook(std::vector<std::string> own = {}, std::filesystem::path file = {});

  std::vector<std::string> addresses() const;

  // Takes HOST:PORTs with commas between.
  void learn(std::string_view list);

 private:
  void save() const;

  std::vector<std::string> own_;
  std::filesystem::path file_;
  std::vector<std::string> learned_;
  std::string last_list_;  // Nearly every reply repeats it.
};

}  // namespace troupe::cli
