// Preloaded into a program, this makes one of its calls fail: WEFT_FAULT=KIND:N fails call number N, from 0. In place
// of N may stand an absolute path, and the fault is then due once that file exists.
//
//   lost     a submission to the GPU, after which the device stays lost
//   gpu      an allocation of GPU memory, and all later ones
//   host     an allocation of 1 KiB or more by the program itself
//   disk     a write to a regular file, and all later ones, as on a full disk
//   pause    such a write by the program itself, which says "paused" on stderr and waits for a signal
//
// Its soname is the Vulkan loader's, so wgpu finds it there. It passes calls on to the real one.
#include <dlfcn.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

namespace {

using Function = void (*)();
using LookUp = Function (*)(void* owner, const char* name);

constexpr int kOutOfDeviceMemory = -2, kDeviceLost = -4;

std::atomic<long> calls = 0;
std::atomic<bool> lost = false;

/// Counts a call. Returns how many calls ago the fault was due, which is negative before that.
long overdue(std::string_view kind) {
  static const char* const fault = std::getenv("WEFT_FAULT");
  if (fault == nullptr || !std::string_view(fault).starts_with(kind)) return -1;
  const char* when = fault + kind.size() + 1;
  if (*when == '/') return access(when, F_OK) == 0 ? calls++ : -1;
  return calls++ - std::strtol(when, nullptr, 10);
}

bool in_program(const void* address) {
  Dl_info place, program;
  return dladdr(address, &place) != 0 &&
         dladdr(reinterpret_cast<void*>(getauxval(AT_ENTRY)), &program) != 0 &&  // NOLINT(performance-no-int-to-ptr)
         place.dli_fbase == program.dli_fbase;
}

// Vulkan's handles and pointers are all passed as words.
using Call = int (*)(size_t, size_t, size_t, size_t);
Function real_submit, real_wait, real_allocate, real_device_look_up;

int submit(size_t queue, size_t count, size_t submissions, size_t fence) {
  if (overdue("lost") >= 0) lost = true;
  return lost ? kDeviceLost : reinterpret_cast<Call>(real_submit)(queue, count, submissions, fence);
}

int wait_for(size_t device, size_t semaphores, size_t timeout) {
  return lost ? kDeviceLost : reinterpret_cast<Call>(real_wait)(device, semaphores, timeout, 0);
}

int allocate(size_t device, size_t request, size_t allocator, size_t memory) {
  if (overdue("gpu") >= 0) return kOutOfDeviceMemory;
  return reinterpret_cast<Call>(real_allocate)(device, request, allocator, memory);
}

Function replace(Function& kept, Function real, auto* own) {
  kept = real;
  return reinterpret_cast<Function>(own);
}

Function device_look_up(void* device, const char* text) {
  const Function real = reinterpret_cast<LookUp>(real_device_look_up)(device, text);
  const std::string_view name = text;
  if (name == "vkQueueSubmit") return replace(real_submit, real, submit);
  if (name == "vkWaitSemaphores") return replace(real_wait, real, wait_for);
  return name == "vkAllocateMemory" ? replace(real_allocate, real, allocate) : real;
}

bool disk_is_full(int file, const void* caller) {
  if (struct stat status{}; fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if (in_program(caller) && overdue("pause") == 0 && std::fputs("paused\n", stderr) >= 0) pause();
  if (overdue("disk") < 0) return false;
  errno = ENOSPC;
  return true;
}

void* allocate_for(const void* caller, size_t size) {
  static const auto real = reinterpret_cast<void* (*)(size_t)>(dlsym(RTLD_NEXT, "malloc"));
  if (size < 1024 || !in_program(caller) || overdue("host") != 0) return real(size);
  errno = ENOMEM;
  return nullptr;
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" Function vkGetInstanceProcAddr(void* instance, const char* name) {
  static const auto look_up = reinterpret_cast<LookUp>(dlsym(dlopen(VULKAN_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  const Function real = look_up(instance, name);
  return std::string_view(name) == "vkGetDeviceProcAddr" ? replace(real_device_look_up, real, device_look_up) : real;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" ssize_t write(int file, const void* bytes, size_t size) {
  static const auto real = reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"));
  return disk_is_full(file, __builtin_return_address(0)) ? -1 : real(file, bytes, size);
}

// A program with a static libstdc++ has an operator new of its own, which calls this.
extern "C" void* malloc(size_t size) noexcept { return allocate_for(__builtin_return_address(0), size); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

void* operator new(size_t size) {
  if (void* memory = allocate_for(__builtin_return_address(0), size)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
