#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace weft::formats::testing {

/// The hub on one loopback port, serving the repository "owner/repo". Like the real one, it lists files in pages and
/// redirects the large ones to a store, on a second port.
class MockHub {
 public:
  struct Faults {
    int listing_status = 200;
    int file_status = 200;
    bool web_page_listing = false;
    bool ignore_range = false;
    bool stall = false;
    size_t cut_after = 0;    ///< Bytes of a large file per connection. Zero is no limit.
    size_t never_past = 0;   ///< The offset at which a large file always stops. Zero is no limit.
    std::string large_body;  ///< Sent in place of a large file.
  };

  struct Request {
    std::string path, range, authorization;
    bool to_store;
  };

  MockHub();
  ~MockHub();

  [[nodiscard]] std::string endpoint() const;
  /// The requests since the last call.
  std::vector<Request> take_requests();
  void stop();

  std::string commit = std::string(40, 'a');
  std::map<std::string, std::string> files;
  Faults faults;

 private:
  struct Servers;
  std::unique_ptr<Servers> servers_;
};

}  // namespace weft::formats::testing
