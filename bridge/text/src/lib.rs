//! The functions of `include/weft_text_bridge.h`, which states what their callers must pass.

mod abi;
mod template;
mod tojson;
mod tokenizer;
