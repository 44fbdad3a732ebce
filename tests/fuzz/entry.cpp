#include "fuzzer.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  weft::fuzz::unless_refused([&] { weft::fuzz::parse({data, size}); });
  return 0;
}
