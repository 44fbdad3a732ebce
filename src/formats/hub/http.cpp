#include "formats/hub/http.h"

#include <curl/curl.h>

#include <exception>

#include "base/fail.h"

namespace weft::formats::hub {
namespace {

struct Transfer {
  CURL* curl;
  const BodySink& sink;
  uint64_t first_byte;
  uint64_t received = 0;
  std::exception_ptr sink_error;
};

int response_status(CURL* curl) {
  long status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  return static_cast<int>(status);
}

size_t receive(char* data, size_t, size_t size, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  const int status = response_status(transfer.curl);
  if (status != 200 && status != 206) return size;
  try {
    transfer.sink((status == 206 ? transfer.first_byte : 0) + transfer.received, {data, size});
    transfer.received += size;
    return size;
  } catch (...) {  // Exceptions must not cross libcurl.
    transfer.sink_error = std::current_exception();
    return 0;
  }
}

}  // namespace

HttpClient::HttpClient(const Settings& settings)
    : endpoint_(settings.endpoint), curl_(curl_easy_init(), curl_easy_cleanup) {
  CURL* curl = curl_.get();
  if (!curl) fail("libcurl did not start");
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "weft");
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, 512L << 10);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
  if (!settings.ca_bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, settings.ca_bundle.c_str());
  if (!settings.token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, settings.token.c_str());
  }
}

int HttpClient::get(const HttpRequest& request, const BodySink& sink) {
  CURL* curl = curl_.get();
  Transfer transfer{.curl = curl, .sink = sink, .first_byte = request.first_byte};
  const std::string range = fmt::format("{}-", request.first_byte);
  const auto timeout = static_cast<long>(request.timeout.count());
  curl_easy_setopt(curl, CURLOPT_URL, (endpoint_ + request.target).c_str());
  curl_easy_setopt(curl, CURLOPT_RANGE, request.first_byte > 0 ? range.c_str() : nullptr);
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, timeout);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, timeout);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);

  const CURLcode result = curl_easy_perform(curl);
  if (transfer.sink_error) std::rethrow_exception(transfer.sink_error);
  if (result != CURLE_OK && result != CURLE_HTTP_RETURNED_ERROR) {
    fail<ConnectionError>("the connection to {} failed ({})", endpoint_, curl_easy_strerror(result));
  }
  return response_status(curl);
}

std::string HttpClient::header(const char* name) const {
  curl_header* found = nullptr;
  return curl_easy_header(curl_.get(), name, 0, CURLH_HEADER, -1, &found) == CURLHE_OK ? found->value : "";
}

std::string escape_url_path(std::string_view path) {
  const std::unique_ptr<char, void (*)(void*)> whole(
      curl_easy_escape(nullptr, path.data(), static_cast<int>(path.size())), curl_free);
  if (!whole) throw std::bad_alloc();
  std::string escaped = whole.get();
  for (size_t at = 0; (at = escaped.find("%2F", at)) != std::string::npos;) escaped.replace(at, 3, "/");
  return escaped;
}

}  // namespace weft::formats::hub
