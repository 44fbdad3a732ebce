#include <weft/kernel.h>

#include <cstdlib>
#include <mutex>
#include <sstream>

#include "array/program.h"
#include "base/fail.h"
#include "kernels/user_source.h"

namespace weft {
namespace {

constexpr int64_t kMostWorkgroups = 65535 * gpu::kGridWidth;

gpu::PipelinePtr pipeline_for(const std::string& wgsl, const std::vector<bool>& writable) {
  static std::mutex mutex;
  static auto& known =
      *new std::map<std::pair<std::string, std::vector<bool>>, gpu::PipelinePtr>;  // Not freed, like the device.
  const std::scoped_lock lock(mutex);
  gpu::PipelinePtr& found = known[{wgsl, writable}];
  if (!found) found = gpu::compile({"kernel", wgsl, writable, true});
  return found;
}

/// The compiler's report on one line, with the user's line in place of its excerpt of the preprocessed text.
std::string retold(const std::string& report, const std::vector<std::string>& origins) {
  std::string message, place;
  std::istringstream lines(report);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (const size_t mark = line.find("┌─"); mark != line.npos) {
      const size_t number = std::strtoul(line.c_str() + line.find(':', mark) + 1, nullptr, 10);
      if (number >= 1 && number <= origins.size()) place = ", at " + origins[number - 1];
    } else if (line.find("│") == line.npos && line != "Validation Error" && line != "Caused by:" &&
               !line.starts_with("In Device::")) {
      message += ' ' + line;
    }
  }
  return "the kernel does not compile:" + message + place;
}

}  // namespace

Kernel::Kernel(std::string_view source, const KernelOptions& options) {
  kernels::UserSource prepared = kernels::preprocess(source, options);
  wgsl_ = std::move(prepared.wgsl);
  origins_ = std::move(prepared.origins);
}

std::vector<Array> Kernel::operator()(const std::vector<Array>& inputs, const std::vector<Output>& outputs,
                                      int64_t workgroups) const {
  if (workgroups < 0 || workgroups > kMostWorkgroups) fail<ShapeError>("cannot run {} workgroups", workgroups);
  eval(inputs);
  std::vector<Array> arrays = inputs;
  for (const auto& [shape, dtype] : outputs) arrays.push_back(array::zeroed(shape, dtype));
  std::vector<gpu::BufferPtr> buffers;
  std::vector<bool> writable;
  for (const Array& x : arrays) {
    if (!array::storage_of(x).later_parts.empty())
      fail<DeviceError>("a kernel cannot take an array of {} MiB, which is larger than one binding",
                        x.node()->bytes() >> 20);
    writable.push_back(buffers.size() >= inputs.size());
    buffers.push_back(array::storage_of(x).buffer);
  }
  gpu::DispatchPtr dispatch;
  try {
    dispatch = gpu::prepare(pipeline_for(wgsl_, writable), buffers, {}, workgroups);
  } catch (const DeviceError&) {
    throw;
  } catch (const Error& error) {
    throw Error(retold(error.what(), origins_));
  }
  gpu::run({&dispatch, 1});
  gpu::flush_soon();
  return {arrays.begin() + std::ssize(inputs), arrays.end()};
}

}  // namespace weft
