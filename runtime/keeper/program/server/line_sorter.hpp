#pragma once

#include <string>
#include <string_view>

namespace troupe::keeper {

// Picks out of a stream the lines that begin with `::`, perhaps indented, and passes the rest on in large pieces
// without a copy. The same lines are picked however the stream is split.
class LineSorter {
 public:
  static constexpr std::size_t kMaxLineBytes = 1 << 20;
  static constexpr std::size_t kMaxIndentBytes = 1024;

  // Between them, these get every byte once and in order.
  class Listener {
   public:
    virtual void on_text(std::string_view text) = 0;
    // With its line break. If it is not `whole`, these are its first kMaxLineBytes and the rest comes as text.
    virtual void on_marked_line(std::string_view line, bool whole) = 0;

   protected:
    ~Listener() = default;
  };

  explicit LineSorter(Listener& listener) : listener_(listener) {}

  void feed(std::string_view input);
  // Treats what is held back as a whole line.
  void flush();

 private:
  std::size_t find_candidate(std::string_view input);
  std::string_view take_candidate(std::string_view input);
  void deliver(std::string_view line);

  Listener& listener_;
  bool in_plain_line_ = false;
  std::string held_;  // The beginning of a line that is marked or may yet be.
};

}  // namespace troupe::keeper
