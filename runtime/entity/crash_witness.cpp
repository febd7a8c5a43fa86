#include "runtime/entity/crash_witness.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csetjmp>
#include <csignal>
#include <thread>

#include "storage/file.hpp"

namespace troupe::entity {
namespace {

constexpr size_t kSignalStackBytes = size_t{64} << 10;
// The handler may have held a lock that parking needs.
constexpr unsigned kSecondsToPark = 3;

thread_local const Delivery* witnessed = nullptr;
thread_local sigjmp_buf refuge;
int testimony = -1;
volatile std::sig_atomic_t fatal_signal = 0;

std::array<std::string_view, 5> fingerprint_parts(const Delivery& delivery) {
  return {delivery.to.text(), "\n", delivery.from.text(), "\n", delivery.body->GetDescriptor()->full_name()};
}

void testify(int signal) {
  if (witnessed == nullptr) {
    ::raise(signal);
    return;
  }
  for (const std::string_view part : fingerprint_parts(*witnessed)) {
    if (::write(testimony, part.data(), part.size()) < 0) break;
  }
  fatal_signal = signal;
  ::alarm(kSecondsToPark);
  siglongjmp(refuge, 1);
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

bool CrashWitness::survives(const Delivery& delivery, const std::function<void()>& handle) {
  if (testimony < 0) return handle(), true;
  thread_local const SignalStack stack;
  const auto forget = [](const Delivery*) { witnessed = nullptr; };
  const std::unique_ptr<const Delivery, decltype(forget)> watch(witnessed = &delivery);
  if (sigsetjmp(refuge, 0) != 0) return false;
  handle();
  return true;
}

void CrashWitness::succumb() {
  std::ignore = ::ftruncate(testimony, 0);
  // Lets the refusal reach the client, which would else ask the next leader.
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  ::raise(fatal_signal);
  std::abort();
}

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
