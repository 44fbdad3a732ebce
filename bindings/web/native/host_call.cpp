#include "host_call.h"

#include <emscripten/em_js.h>
#include <weft/error.h>

// The size of the result, or the complement of the size of an error's message.
EM_JS(int, host_start_call, (const char* name, const char* text, size_t size, const char* list),
      { return Module.text.startCall(name, text, size, list); })
EM_JS(void, host_finish_call, (char* result), { Module.text.finishCall(result); })

namespace weft::web {

using nlohmann::json;

std::string call_host(const char* name, std::string_view text, const json& arguments) {
  const int size = host_start_call(name, text.data(), text.size(), dump(arguments).c_str());
  std::string result(size < 0 ? ~size : size, 0);
  host_finish_call(result.data());
  if (size < 0) throw Error(result);
  return result;
}

json call_host_for_json(const char* name, std::string_view text, const json& arguments) {
  return json::parse(call_host(name, text, arguments));
}

std::string dump(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace weft::web
