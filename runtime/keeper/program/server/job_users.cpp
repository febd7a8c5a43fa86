#include "runtime/keeper/program/server/job_users.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "runtime/keeper/program/privilege.hpp"

namespace troupe::keeper {
namespace {

// A static program has no name service, so an account that is not local goes by its number.
std::string own_user_name() {
  std::string name = std::to_string(geteuid());
  FILE* accounts = std::fopen("/etc/passwd", "re");
  if (accounts == nullptr) return name;
  const passwd* account = fgetpwent(accounts);
  while (account != nullptr && account->pw_uid != geteuid()) account = fgetpwent(accounts);
  if (account != nullptr) name = account->pw_name;
  std::fclose(accounts);
  return name;
}

}  // namespace

JobUsers::JobUsers(bool isolated)
    : separate_(isolated && geteuid() == 0),
      name_(isolated ? std::string(kJobUserName) : own_user_name()),
      next_(arc4random()) {}

uid_t JobUsers::take() {
  if (!separate_) return geteuid();
  while (true) {
    const uid_t user = kFirstJobUser + next_++ % kJobUserCount;
    if (taken_.insert(user).second) return user;
  }
}

}  // namespace troupe::keeper
