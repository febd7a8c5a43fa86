#include "runtime/keeper/program/process_tree.hpp"

#include <fcntl.h>

#include <csignal>
#include <cstdlib>
#include <map>

#include "runtime/keeper/program/files.hpp"

namespace troupe::keeper {
namespace {

struct ListedProcess {
  pid_t pid = 0;
  bool living = false;
};

std::map<pid_t, std::vector<ListedProcess>> processes_by_parent() {
  std::map<pid_t, std::vector<ListedProcess>> children;
  for (const std::string& name : list_directory(open_directory(AT_FDCWD, "/proc"))) {
    const pid_t pid = std::atoi(name.c_str());
    if (pid <= 0) continue;
    // "PID (COMMAND) STATE PARENT ...", where the command may hold anything.
    const std::string stat = read_file("/proc/" + name + "/stat").value_or("");
    const std::size_t command_end = stat.rfind(')');
    if (command_end == std::string::npos || command_end + 4 >= stat.size()) continue;
    children[std::atoi(&stat[command_end + 4])].push_back({pid, stat[command_end + 2] != 'Z'});
  }
  return children;
}

}  // namespace

int signal_descendants(pid_t root, int signal, const std::set<pid_t>& spared) {
  auto children = processes_by_parent();
  int reached = 0;
  for (std::vector<pid_t> parents{root}; !parents.empty();) {
    const auto family = children.extract(parents.back());
    parents.pop_back();
    if (!family) continue;
    for (const ListedProcess child : family.mapped()) {
      if (spared.contains(child.pid)) continue;
      // A zombie is signalled too: its other threads may live.
      if (kill(child.pid, signal) == 0 && child.living) ++reached;
      parents.push_back(child.pid);
    }
  }
  return reached;
}

}  // namespace troupe::keeper
