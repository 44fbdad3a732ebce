// A state that weft saved, or one that was tuned elsewhere.
#include "formats/rwkv.h"
#include "formats/state_file.h"
#include "model_file.h"

void weft::fuzz::parse(std::string_view input) {
  set_file(input);
  if (formats::read_state_file("state")) return;
  std::optional<formats::Checkpoint> tuned = formats::read_rwkv_tensors("state");
  if (!tuned) return;
  formats::translate_rwkv_states(*tuned);
  read_rows(*tuned);
}
