#include "chrome_trace.h"

#include <weft/device.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "formats/atomic_file.h"

namespace weft::cli {

ChromeTrace::ChromeTrace(std::string path) : path_(std::move(path)) {
  if (enabled()) const formats::AtomicFile trial(path_);
}

void ChromeTrace::record(const std::string& category, const std::function<void()>& work) {
  if (!enabled()) return work();
  start_profile();
  try {
    work();
  } catch (...) {
    (void)finish_profile();
    throw;
  }
  const double offset_us = end_us_;
  for (const KernelTime& kernel : finish_profile()) {
    const double start_us = offset_us + kernel.start_us;
    const nlohmann::ordered_json event = {{"name", kernel.name},       {"cat", category}, {"ph", "X"}, {"ts", start_us},
                                          {"dur", kernel.duration_us}, {"pid", 0},        {"tid", 0}};
    events_.append(events_.empty() ? "\n" : ",\n").append(event.dump());
    end_us_ = std::max(end_us_, start_us + kernel.duration_us);
  }
  formats::AtomicFile file(path_);
  file.append(R"({"traceEvents":[)" + events_ + "\n]}\n");
  file.commit();
}

}  // namespace weft::cli
