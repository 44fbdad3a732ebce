#include "mock_hub.h"

#include <fmt/format.h>
#include <httplib.h>

#include <nlohmann/json.hpp>

#include "formats/hub/checksum.h"

namespace weft::formats::testing {
namespace {

using nlohmann::json;

constexpr size_t kFilesPerPage = 3;

bool is_large(const std::string& name) { return name.ends_with(".gguf") || name.ends_with(".safetensors"); }

struct LoopbackServer : httplib::Server {
  void start() {
    url = fmt::format("http://127.0.0.1:{}", bind_to_any_port("127.0.0.1"));
    thread = std::thread([this] { listen_after_bind(); });
    wait_until_ready();
  }

  void finish() {
    stop();
    if (thread.joinable()) thread.join();
  }

  std::string url;
  std::thread thread;
};

}  // namespace

struct MockHub::Servers {
  explicit Servers(MockHub& mock) : mock(mock) {
    route(hub, "/api/models/owner/repo/revision/main", &Servers::revision);
    route(hub, "/api/models/owner/repo/tree/\\w+", &Servers::tree);
    route(hub, "/owner/repo/resolve/\\w+/(.+)", &Servers::resolve);
    route(store, "/(.+)", &Servers::large_file);
    hub.start();
    store.start();
  }

  void route(LoopbackServer& server, const std::string& pattern,
             void (Servers::*handler)(const httplib::Request&, httplib::Response&)) {
    server.set_tcp_nodelay(true);
    server.Get(pattern, [=, this, to_store = &server == &store](const httplib::Request& in, httplib::Response& out) {
      const std::scoped_lock lock(mutex);
      requests.push_back({in.path, in.get_header_value("Range"), in.get_header_value("Authorization"), to_store});
      (this->*handler)(in, out);
    });
  }

  void revision(const httplib::Request&, httplib::Response& out) {
    if (mock.faults.stall) std::this_thread::sleep_for(std::chrono::seconds(3));
    out.status = mock.faults.listing_status;
    out.body = mock.faults.web_page_listing ? "<html>Sign in</html>" : json{{"sha", mock.commit}}.dump();
  }

  void tree(const httplib::Request& in, httplib::Response& out) {
    const size_t first = in.has_param("cursor") ? std::stoul(in.get_param_value("cursor")) : 0;
    json page = json::array();
    for (auto file = std::next(mock.files.begin(), first); file != mock.files.end(); ++file) {
      if (page.size() == kFilesPerPage) {
        out.set_header("Link", fmt::format("<{}{}?cursor={}>; rel=\"next\"", hub.url, in.path, first + kFilesPerPage));
        break;
      }
      const auto& [name, content] = *file;
      page.push_back(
          {{"type", "file"}, {"path", name}, {"size", content.size()}, {"oid", hub::git_blob_sha1(content)}});
      if (is_large(name)) page.back()["lfs"]["oid"] = hub::sha256(content);
    }
    out.body = page.dump();
  }

  void resolve(const httplib::Request& in, httplib::Response& out) {
    const std::string name = in.matches[1];
    if (mock.faults.file_status != 200) {
      out.status = mock.faults.file_status;
    } else if (is_large(name)) {
      out.set_redirect(store.url + in.target.substr(in.target.find(mock.commit) + mock.commit.size()));
    } else {
      out.body = mock.files.at(name);
    }
  }

  void large_file(const httplib::Request& in, httplib::Response& out) {
    const Faults faults = mock.faults;
    const std::string content = faults.large_body.empty() ? mock.files.at(in.matches[1]) : faults.large_body;
    if (faults.ignore_range) {
      out.status = 200;
      out.body = content;
      return;
    }
    out.set_content_provider(content.size(), "application/octet-stream",
                             [=](size_t offset, size_t length, httplib::DataSink& sink) {
                               size_t sent = length;
                               if (faults.cut_after > 0) sent = std::min(sent, faults.cut_after);
                               if (faults.never_past > 0) sent = std::min(sent, faults.never_past - offset);
                               if (sent > 0) sink.write(content.data() + offset, sent);
                               return sent == length;
                             });
  }

  MockHub& mock;
  LoopbackServer hub, store;
  std::mutex mutex;
  std::vector<Request> requests;
};

MockHub::MockHub() : servers_(std::make_unique<Servers>(*this)) {}
MockHub::~MockHub() { stop(); }

std::string MockHub::endpoint() const { return servers_->hub.url; }

std::vector<MockHub::Request> MockHub::take_requests() {
  const std::scoped_lock lock(servers_->mutex);
  return std::exchange(servers_->requests, {});
}

void MockHub::stop() {
  servers_->hub.finish();
  servers_->store.finish();
}

}  // namespace weft::formats::testing
