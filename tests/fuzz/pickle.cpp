#include "formats/pytorch.h"
#include "model_file.h"

void weft::fuzz::parse(std::string_view input) {
  set_file(input);
  read_rows(formats::read_pytorch("model.pth"));
  read_as_rwkv("model.pth");
}
