#include "calls.h"

#include <emscripten/em_js.h>
#include <emscripten/emscripten.h>
#include <weft/error.h>

#include <algorithm>

#include "base/not_yet.h"
#include "gpu/web/host.h"
#include "host_call.h"

EM_JS(void, host_answer, (const char* text, size_t size, const void* bytes, size_t count),
      { Module.answer(text, size, bytes, count); })

namespace weft::web {
namespace {

json open_device(const json& device) {
  gpu::Capabilities caps;
  caps.info = {.name = device.at("name"),
               .backend = "webgpu",
               .kind = device.at("kind"),
               .features = device.at("features"),
               .max_binding_bytes = device.at("maxBindingBytes")};
  const auto has = [&](std::string_view feature) { return std::ranges::count(caps.info.features, feature) > 0; };
  caps.f16 = has("f16");
  caps.dot4 = has("dot4");
  caps.immediates = has("immediates");
  caps.subgroup_min = device.at("subgroupMin");
  caps.subgroup_max = device.at("subgroupMax");
  caps.max_threads = device.at("maxThreads");
  caps.max_workgroup_bytes = device.at("maxWorkgroupBytes");
  caps.max_bindings = device.at("maxBindings");
  caps.max_binding_bytes = device.at("maxBindingBytes");
  gpu::open_hosted(std::move(caps));
  return {};
}

json flush(const json& /*arguments*/) {
  gpu::flush();
  return {};
}

const Calls& all_calls() {
  static const Calls all = [] {
    Calls calls{{"openDevice", open_device}, {"flush", flush}};
    add_array_calls(calls);
    add_loading_calls(calls);
    add_model_calls(calls);
    return calls;
  }();
  return all;
}

json outcome_of(const char* request) try {
  const json parsed = json::parse(request);
  return {{"value", all_calls().at(parsed.at(0).get<std::string>())(parsed.at(1))}};
} catch (const NotYet&) {
  return {{"notYet", true}};
} catch (const ShapeError& error) {
  return {{"error", "ShapeError"}, {"message", error.what()}};
} catch (const DeviceError& error) {
  return {{"error", "DeviceError"}, {"message", error.what()}};
} catch (const std::bad_alloc&) {
  return {{"error", "WeftError"}, {"message", "the page is out of memory"}};
} catch (const json::exception& error) {
  const std::string_view message = error.what();
  return {{"error", "WeftError"},
          {"message", "a value is not valid:" + std::string(message.substr(message.find(']') + 1))}};
} catch (const std::exception& error) {
  return {{"error", "WeftError"}, {"message", error.what()}};
}

}  // namespace

/// The request is the call's name and its arguments, as a JSON list.
extern "C" EMSCRIPTEN_KEEPALIVE void weft_call(const char* request, const std::byte* bytes, size_t size) {
  bytes_in = {bytes, size};
  const std::string outcome = dump(outcome_of(request));
  host_answer(outcome.data(), outcome.size(), bytes_out.data(), bytes_out.size());
  bytes_out = std::vector<std::byte>();
}

}  // namespace weft::web
