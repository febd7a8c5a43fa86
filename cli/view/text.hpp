// Makes text that others wrote safe and fit to show on a terminal.
#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>

namespace troupe::cli {

// Any bytes as one line of valid UTF-8, with no escape sequence, control character or change of writing direction.
// Tabs and line ends become spaces.
std::string printable(std::string_view text);

// The same for each line. Every line of the result ends with a newline.
std::string printable_lines(std::string_view text, std::string_view indent = {});

// One line of a program's output as a terminal would leave it: a carriage return starts it again, and tabs stay.
// Of the escape sequences only colours are kept, if asked, and they end with the line.
std::string settled(std::string_view line, bool keep_colours);

// The columns that printable text takes.
size_t width_of(std::string_view text);

// Printable text within `width` columns, with an ellipsis if it was cut.
std::string clipped(std::string_view text, size_t width);

// Printable text in exactly `width` columns.
std::string padded(std::string_view text, size_t width);

// "42ms", "3.1s", "2m05s", "1h12m" or "3d04h".
std::string duration_text(std::chrono::milliseconds duration);

// The text as one word of a shell command.
std::string shell_word(std::string_view text);

// Removes the first line from `text` and returns it without its newline.
std::string_view take_line(std::string_view& text);

}  // namespace troupe::cli
