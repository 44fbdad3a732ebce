//! The functions of `include/weft_text_bridge.h`, which states what their callers must pass.

#[path = "../../abi.rs"]
mod abi;
mod template;
mod tojson;
mod tokenizer;
mod watched;

#[unsafe(no_mangle)]
extern "C" fn weft_utf8_repair(bytes: abi::Bytes, sink: abi::Sink) {
    sink.write(bytes.text().as_bytes());
}
