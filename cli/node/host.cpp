#include "cli/node/host.hpp"

#include <link.h>
#include <malloc.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <span>
#include <thread>

#include "formats/text.hpp"

namespace troupe::cli {

const std::string_view kVersion = TROUPE_VERSION;

std::string host_name() { return host_facts("/").host_name(); }

v1::HostFacts host_facts(const std::filesystem::path& data_directory) {
  utsname host{};
  ::uname(&host);
  v1::HostFacts facts;
  facts.set_host_name(formats::to_valid_utf8(host.nodename));
  facts.set_kernel(host.release);
  facts.set_architecture(host.machine);
  facts.set_processors(default_slots());
  facts.set_memory_bytes(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE));
  std::error_code unknown;
  const std::filesystem::space_info disk = std::filesystem::space(data_directory, unknown);
  if (!unknown) facts.set_free_disk_bytes(disk.available);
  return facts;
}

uint32_t default_slots() {
  static const uint32_t processors = std::max(std::thread::hardware_concurrency(), 1U);
  return processors;
}

// A turn takes microseconds, so handing one to another core costs more than it saves until there are cores to spare.
unsigned actor_threads() { return std::clamp(default_slots() / 4, 1U, 4U); }

void prepare_process() {
  // Keeps threads from taking a busy processor the moment they wake. They then find more work waiting, and commits
  // carry more. With a processor idle, nothing changes.
  const sched_param no_priority{};
  if (::sched_getscheduler(0) == SCHED_OTHER) ::sched_setscheduler(0, SCHED_BATCH, &no_priority);

  // Each running step holds a connection to the keeper.
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

// A page that is needed again comes back from the page cache.
void shed_memory() {
  ::malloc_trim(0);
  const auto unmap_unwritable = [](dl_phdr_info* object, size_t /*size*/, void* /*data*/) {
    const auto page = static_cast<uintptr_t>(::sysconf(_SC_PAGESIZE));
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t begin = (object->dlpi_addr + segment.p_vaddr + page - 1) / page * page;
      const uintptr_t end = (object->dlpi_addr + segment.p_vaddr + segment.p_memsz) / page * page;
      if (begin < end) ::madvise(std::bit_cast<void*>(begin), end - begin, MADV_DONTNEED);
    }
    return 0;
  };
  ::dl_iterate_phdr(unmap_unwritable, nullptr);
}

}  // namespace troupe::cli
