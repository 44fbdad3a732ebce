#include "server/page.h"

namespace weft::server {

std::optional<HttpResponse> page_file(std::string_view path) {
  static const std::map<std::string_view, std::string_view> files{
#include "page.inc"
  };
  static const std::map<std::string_view, std::string_view> types{
      {".html", "text/html"}, {".css", "text/css"}, {".js", "text/javascript"}, {".svg", "image/svg+xml"}};
  const auto file = path.starts_with('/') ? files.find(path == "/" ? "index.html" : path.substr(1)) : files.end();
  if (file == files.end()) return std::nullopt;
  return HttpResponse{.type = std::string(types.at(file->first.substr(file->first.rfind('.')))) + "; charset=utf-8",
                      .body = std::string(file->second),
                      .headers = {{"Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"},
                                  {"Cache-Control", "no-cache"}}};
}

}  // namespace weft::server
