#include "runtime/entity/crash_witness.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "storage/file.hpp"

namespace troupe::entity {
namespace {

constexpr size_t kSignalStackBytes = size_t{64} << 10;

thread_local const Delivery* witnessed = nullptr;
int testimony = -1;

std::array<std::string_view, 5> fingerprint_parts(const Delivery& delivery) {
  return {delivery.to.text(), "\n", delivery.from.text(), "\n", delivery.body->GetDescriptor()->full_name()};
}

void testify(int signal) {
  if (witnessed != nullptr) {
    for (const std::string_view part : fingerprint_parts(*witnessed)) {
      if (::write(testimony, part.data(), part.size()) < 0) break;
    }
  }
  ::raise(signal);
}

// A handler that overflows its stack leaves no room there for a signal handler.
class SignalStack {
 public:
  SignalStack() {
    const stack_t stack{.ss_sp = memory_.get(), .ss_flags = 0, .ss_size = kSignalStackBytes};
    ::sigaltstack(&stack, nullptr);
  }
  ~SignalStack() {
    const stack_t none{.ss_sp = nullptr, .ss_flags = SS_DISABLE, .ss_size = 0};
    ::sigaltstack(&none, nullptr);
  }

 private:
  std::unique_ptr<char[]> memory_ = std::make_unique_for_overwrite<char[]>(kSignalStackBytes);
};

}  // namespace

CrashWitness::CrashWitness(const Delivery& delivery) {
  if (testimony < 0) return;
  thread_local const SignalStack stack;
  witnessed = &delivery;
}

CrashWitness::~CrashWitness() { witnessed = nullptr; }

std::string CrashWitness::install(const std::filesystem::path& file) {
  std::string suspect = std::filesystem::exists(file) ? storage::read_file(file) : "";
  testimony = ::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

  struct sigaction action{};
  action.sa_handler = testify;
  action.sa_flags = SA_ONSTACK | SA_RESETHAND;
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) ::sigaction(signal, &action, nullptr);
  return suspect;
}

std::string CrashWitness::fingerprint(const Delivery& delivery) {
  std::string text;
  for (const std::string_view part : fingerprint_parts(delivery)) text += part;
  return text;
}

}  // namespace troupe::entity
