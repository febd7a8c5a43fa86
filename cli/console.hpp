#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "cli/failure.hpp"
#include "cli/view/style.hpp"

namespace troupe::cli {

// Standard output and standard error, buffered and kept in order, and below them a live region that is redrawn in
// place. For one thread.
class Console {
 public:
  explicit Console(int out = 1, int err = 2);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console();

  void out(std::string_view text) { write(out_, text); }
  void err(std::string_view text) { write(err_, text); }
  void flush();
  // Also fails if standard output has. A reader that has gone needs no message.
  Result<> flush_checked();

  // Replaces the live region. It must be whole lines that fit `screen()`, and is for a terminal only.
  void set_live(std::string lines);

  // Once a write to standard output has failed, later output is dropped.
  bool out_works() const { return out_.error == 0; }

  bool out_is_terminal() const { return out_.terminal; }
  bool err_is_terminal() const { return err_.terminal; }
  // The reader of a pipe may print to the terminal too, and so into a live region.
  bool out_is_pipe() const;

  Palette out_palette() const { return palette_of(out_); }
  Palette err_palette() const { return palette_of(err_); }
  Screen screen() const;

 private:
  struct Stream {
    int descriptor;
    bool terminal;
    bool enlarged = false;
    int error = 0;
  };

  static Palette palette_of(const Stream& stream);
  static void send(Stream& stream, std::string_view text);
  void write(Stream& stream, std::string_view text);
  void drain(std::string_view more = {});
  std::string take_erasure();

  Stream out_;
  Stream err_;
  Stream* buffered_ = &out_;
  std::string buffer_;
  std::string live_;
  size_t lines_drawn_ = 0;
  bool live_changed_ = false;
};

// Prints a command's whole result on standard output.
Exit print_result(std::string_view text);

// Prints the message on standard error and returns the exit code.
Exit report(const Failure& failure, Console& console);
Exit report(const Failure& failure);

}  // namespace troupe::cli
