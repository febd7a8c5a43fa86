// troupe-keeper is two programs in one file. `serve` answers the node and writes the logs. It starts `hold` once for
// each sandbox in use, to run that sandbox's processes. Each talks to its starter on standard input.
#include <fcntl.h>
#include <sys/prctl.h>

#include <cstdio>
#include <string_view>

#include "runtime/keeper/channel.hpp"
#include "runtime/keeper/program/holder/holder.hpp"
#include "runtime/keeper/program/server/daemon.hpp"

namespace {

using troupe::keeper::Channel;
using troupe::keeper::Descriptor;

// Leaves /dev/null, which is standard output, in its place.
Channel take_standard_input() {
  Descriptor socket(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  dup2(STDOUT_FILENO, STDIN_FILENO);
  return Channel(std::move(socket));
}

}  // namespace

int main(int argc, char** argv) {
  prctl(PR_SET_NAME, "troupe-keeper");
  const std::string_view role = argc > 1 ? argv[1] : "";
  if (role == "serve" && argc == 3) return troupe::keeper::serve(argv[2], take_standard_input());
  if (role == "hold" && argc == 2) return troupe::keeper::hold(take_standard_input());
  std::fputs("troupe-keeper runs jobs for troupe, which starts it when needed.\n", stderr);
  return 2;
}
