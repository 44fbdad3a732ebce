#pragma once

#include "commands.h"
#include "server/service.h"

namespace weft::cli {

struct ServeArguments {
  ModelArguments model;
  server::ServiceOptions service;
  int drain_seconds = 30;
  bool json = false;
};

void serve(const ServeArguments& arguments);

}  // namespace weft::cli
