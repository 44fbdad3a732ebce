#include "chrome_trace.h"

#include <weft/device.h>

#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/fail.h"

namespace weft::cli {

ChromeTrace::ChromeTrace(std::string path) : path_(std::move(path)) {
  if (!enabled()) return;
  file_.open(path_, std::ios::binary);
  append(R"({"traceEvents":[)");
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
  std::string events;
  for (const KernelTime& kernel : finish_profile()) {
    const double start_us = offset_us + kernel.start_us;
    const nlohmann::ordered_json event = {{"name", kernel.name},       {"cat", category}, {"ph", "X"}, {"ts", start_us},
                                          {"dur", kernel.duration_us}, {"pid", 0},        {"tid", 0}};
    events.append(std::exchange(empty_, false) ? "\n" : ",\n").append(event.dump());
    end_us_ = std::max(end_us_, start_us + kernel.duration_us);
  }
  append(events);
}

// Closes the JSON, and steps back so that the next text overwrites the closing.
void ChromeTrace::append(const std::string& text) {
  constexpr std::string_view kClosing = "\n]}\n";
  if (!(file_ << text << kClosing << std::flush)) fail("cannot write {}: {}", path_, std::strerror(errno));
  file_.seekp(-std::ssize(kClosing), std::ios::cur);
}

}  // namespace weft::cli
