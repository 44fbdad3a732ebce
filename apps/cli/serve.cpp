#include "serve.h"

#include <fmt/format.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "console.h"
#include "open_model.h"

namespace weft::cli {
namespace {

constexpr std::chrono::milliseconds kBetweenChecks(50);

std::atomic<int> signals = 0;

/// A hub name, or a path's last part, so that clients learn nothing of the disk.
std::string public_name(const std::string& name) {
  if (!std::filesystem::exists(name)) return name;
  const std::filesystem::path path = std::filesystem::absolute(name).lexically_normal();
  return (path.has_filename() ? path : path.parent_path()).filename().string();
}

}  // namespace

void serve(const ServeArguments& arguments) {
  server::ServiceOptions options = arguments.service;
  if (options.name.empty()) options.name = public_name(arguments.model.name);
  options.context = arguments.model.options.context;
  options.log = [](std::string_view line) { std::fputs(fmt::format("{}\n", line).c_str(), stderr); };
  server::Service& service = *new server::Service(options);  // As keep_until_exit().
  Model& model = open_model(arguments.model);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, [](int) { ++signals; });
  service.start(model);
  note(fmt::format("serving {} at {}, with a context of {} tokens", options.name, service.url(), service.context()));
  if (arguments.json) print_json({{"url", service.url()}, {"model", options.name}, {"context", service.context()}});

  while (signals == 0) std::this_thread::sleep_for(kBetweenChecks);
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(arguments.drain_seconds);
  if (!service.drain({})) note("finishing the requests in hand; a second signal ends them");
  while (signals == 1 && std::chrono::steady_clock::now() < deadline && !service.drain(kBetweenChecks)) {
  }
  service.stop();
}

}  // namespace weft::cli
