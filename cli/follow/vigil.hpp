#pragma once

#include "cli/client.hpp"
#include "cli/console.hpp"
#include "cli/view/text.hpp"

namespace troupe::cli {

// While it lasts, the client waits out any time without a leader, and says on the console what it is waiting for.
class Vigil {
 public:
  Vigil(Client& client, Console& console) : client_(client) {
    client_.persevere([&console](std::string_view message) {
      console.err(console.err_palette().paint(Colour::kYellow, printable(message)) + "\n");
      console.flush();
    });
  }
  Vigil(const Vigil&) = delete;
  Vigil& operator=(const Vigil&) = delete;
  ~Vigil() { client_.persevere(nullptr); }

 private:
  Client& client_;
};

}  // namespace troupe::cli
