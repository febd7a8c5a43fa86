#include "cli/follow/log_printer.hpp"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <unordered_map>

#include "cli/view/json.hpp"
#include "cli/view/log_lines.hpp"
#include "cli/view/status.hpp"
#include "cli/view/text.hpp"
#include "formats/text.hpp"

namespace troupe::cli {
namespace {

class RawPrinter : public LogPrinter {
 public:
  explicit RawPrinter(Console& console) : console_(console) {}

  void print(size_t /*job*/, const v1::LogPage& page) override {
    for (const v1::LogEntry& entry : page.entries()) {
      if (is_step_output(entry.kind())) console_.out(entry.data());
      if (entry.kind() == v1::LogEntry::CUT) console_.err(printable_lines(entry.data()));
    }
  }

  void retry(size_t /*job*/, uint32_t /*next_attempt*/) override {}
  void finish(size_t /*job*/) override {}

 private:
  Console& console_;
};

// Keeps each job's lines apart from the others'.
class LinePrinter : public LogPrinter {
 public:
  LinePrinter(const Board& board, Console& console) : board_(board), console_(console) {}

  void print(size_t job, const v1::LogPage& page) override {
    const auto receive = [this, job](const Lines& lines) { print_lines(job, lines); };
    LineAssembler& assembler = assemblers_.try_emplace(job, receive).first->second;
    for (const v1::LogEntry& entry : page.entries()) assembler.add(entry);
  }

  void retry(size_t job, uint32_t next_attempt) override {
    LinePrinter::finish(job);
    print_divider(job, fmt::format("Retrying as attempt {}.\n", next_attempt));
  }

  void finish(size_t job) override {
    if (auto assembler = assemblers_.extract(job)) assembler.mapped().finish();
  }

 protected:
  virtual void print_lines(size_t job, const Lines& lines) = 0;
  virtual void print_divider(size_t job, std::string_view line) = 0;

  const Board& board_;
  Console& console_;

 private:
  std::unordered_map<size_t, LineAssembler> assemblers_;
};

class JsonPrinter : public LinePrinter {
 public:
  using LinePrinter::LinePrinter;

 private:
  void print_divider(size_t job, std::string_view line) override {
    print_lines(job, {.kind = v1::LogEntry::NOTE, .unix_ms = wall_time().time_since_epoch().count(), .text = line});
  }

  void print_lines(size_t job, const Lines& lines) override {
    const std::string kind = formats::fold_case(v1::LogEntry::Kind_Name(lines.kind));
    for (std::string_view rest = lines.text; !rest.empty();) {
      const bool partial = !rest.contains('\n');
      console_.out(json_line(json_object({{"job", board_.job(job).id()},
                                          {"name", board_.job(job).name()},
                                          {"step", json_number(lines.step)},
                                          {"kind", kind},
                                          {"unix_ms", json_number(lines.unix_ms)},
                                          {"text", take_line(rest)},
                                          {"partial", partial}})));
    }
  }
};

class TextPrinter : public LinePrinter {
 public:
  TextPrinter(const Board& board, Console& console, bool progress)
      : LinePrinter(board, console),
        progress_(progress),
        out_palette_(console.out_palette()),
        err_palette_(console.err_palette()) {}

  void finish(size_t job) override {
    LinePrinter::finish(job);
    const v1::Job& ended = board_.job(job);
    if (!progress_ || board_.size() == 1 || !has_ended(ended.status())) return;
    const std::string elapsed = elapsed_text(ended, time_of(ended.ended_unix_ms()));
    say(job, marked(ended.status(), fmt::format("{} ({})", word_of(ended.status()), elapsed)), true);
  }

 private:
  void print_divider(size_t job, std::string_view line) override {
    say(job, {"↻ " + std::string(line), Colour::kYellow}, progress_);
  }

  void print_lines(size_t job, const Lines& lines) override {
    switch (lines.kind) {
      case v1::LogEntry::OUTPUT:
        return print_output(job, lines.text);
      case v1::LogEntry::COMMAND:
        return print_commands(job, lines.text);
      case v1::LogEntry::STEP:
        return say(job, {"▶ " + printable(formats::trimmed(lines.text)), Colour::kBold}, progress_);
      case v1::LogEntry::ERROR:
        return say(job, {std::string(lines.text), Colour::kRed}, progress_);
      case v1::LogEntry::CUT:
        return say(job, {std::string(lines.text), Colour::kYellow}, progress_);
      default:
        return say(job, {printable_lines(lines.text, "  "), Colour::kDim}, progress_);
    }
  }

  // A terminal gets only text and colours, since anything else could move the cursor into other lines.
  void print_output(size_t job, std::string_view text) {
    const std::string prefix = prefix_of(job, out_palette_);
    if (!console_.out_is_terminal()) return pass_output(job, prefix, text);
    while (!text.empty()) console_.out(prefix + settled(take_line(text), out_palette_.enabled()) + '\n');
  }

  // A long line comes in pieces, which stay one line unless another job's output comes between them.
  void pass_output(size_t job, std::string_view prefix, std::string_view text) {
    if (mid_line_ != job) end_line();
    while (!text.empty()) {
      const size_t newline = prefix.empty() ? std::string_view::npos : text.find('\n');
      const std::string_view piece = newline == std::string_view::npos ? text : text.substr(0, newline + 1);
      if (!mid_line_) console_.out(prefix);
      console_.out(piece);
      mid_line_ = piece.ends_with('\n') ? std::nullopt : std::optional(job);
      text.remove_prefix(piece.size());
    }
  }

  void end_line() {
    if (mid_line_) console_.out("\n");
    mid_line_.reset();
  }

  void print_commands(size_t job, std::string_view text) {
    while (!text.empty()) {
      if (const std::optional<Cell> shown = show_command(take_line(text))) say(job, *shown, false);
    }
  }

  void say(size_t job, const Cell& words, bool on_stderr) {
    const Palette& palette = on_stderr ? err_palette_ : out_palette_;
    const std::string prefix = prefix_of(job, palette);
    std::string lines;
    for (std::string_view rest = words.text; !rest.empty();) {
      lines += prefix + palette.paint(words.colour, printable(take_line(rest))) + '\n';
    }
    if (on_stderr) return console_.err(lines);
    end_line();
    console_.out(lines);
  }

  std::string prefix_of(size_t job, const Palette& palette) const {
    static constexpr std::array kColours = {Colour::kCyan, Colour::kMagenta, Colour::kBlue, Colour::kYellow};
    if (board_.size() == 1) return {};
    const std::string name = padded(printable(board_.job(job).name()), board_.name_width());
    return palette.paint(kColours.at(job % kColours.size()), name + " │") + " ";
  }

  bool progress_;
  Palette out_palette_;
  Palette err_palette_;
  std::optional<size_t> mid_line_;  // The job whose line standard output is in the middle of.
};

}  // namespace

std::unique_ptr<LogPrinter> make_log_printer(LogFormat format, const Board& board, Console& console) {
  if (format == LogFormat::kRaw) return std::make_unique<RawPrinter>(console);
  if (format == LogFormat::kJson) return std::make_unique<JsonPrinter>(board, console);
  return std::make_unique<TextPrinter>(board, console, format == LogFormat::kProgress);
}

}  // namespace troupe::cli
