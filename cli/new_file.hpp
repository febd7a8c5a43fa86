#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "cli/failure.hpp"
#include "cli/file.hpp"

namespace troupe::cli {

// A file for its owner alone, which gets its name only once it is whole and durable, and never replaces another. Until
// then it has a temporary name beside that one, and is removed with this object.
class NewFile {
 public:
  static Result<NewFile> create(const std::filesystem::path& path);
  NewFile(NewFile&&) noexcept = default;
  ~NewFile() { discard(); }

  Result<> append(std::string_view bytes);
  Result<> clear();
  Result<> commit();

  // Removes the temporary name. From any thread.
  void discard() const;

 private:
  NewFile(std::filesystem::path path, std::string draft, Descriptor file)
      : path_(std::move(path)), draft_(std::move(draft)), file_(std::move(file)) {}

  std::filesystem::path path_;
  std::string draft_;
  Descriptor file_;
};

}  // namespace troupe::cli
