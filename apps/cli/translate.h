#pragma once

#include "commands.h"

namespace weft::cli {

struct TranslateArguments {
  ModelArguments model;
  std::string file = "-", output = "-";
  std::string format;  ///< Empty goes by the file's name.
  TranslateOptions options;
  std::string profile;
  bool json = false;
};

void translate(const TranslateArguments& arguments);

}  // namespace weft::cli
