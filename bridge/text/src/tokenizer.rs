use std::panic::{AssertUnwindSafe, catch_unwind};

use tokenizers::pipeline::{PreTokenize, PreTokenizerScratch, Segment, SpecialSegmentIterator, normalize_all};
use tokenizers::{DecodeOptions, EncodeOptions, Override, Tokenizer};

use crate::abi::{Bytes, Sink};

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_upgrade(json: Bytes, sink: Sink) -> bool {
    sink.answer(|| {
        let mut definition = serde_json::from_str(&json.text())?;
        tokenizers::canonicalize_value(&mut definition)?;
        Ok(serde_json::to_string(&definition)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_new(json: Bytes, error: Sink) -> Option<Box<Tokenizer>> {
    error.attempt(|| Ok(Box::new(tokenizers::from_json(&json.text())?)))
}

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_free(_tokenizer: Option<Box<Tokenizer>>) {}

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_encode(
    tokenizer: &Tokenizer,
    text: Bytes,
    post_process: bool,
    match_special: bool,
    sink: Sink,
) -> bool {
    sink.answer(|| {
        let mut options = EncodeOptions::default();
        options.add_special_tokens = post_process;
        options.encode_special_tokens = !match_special;
        options.padding = Override::Off;
        options.truncation = Override::Off;
        let encodings = tokenizer.encode(&*text.text(), &options).wait()?;
        let ids = encodings[0].ids();
        Ok(ids.iter().flat_map(|id| id.to_ne_bytes()).collect::<Vec<u8>>())
    })
}

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_split(tokenizer: &Tokenizer, text: Bytes, match_special: bool, sink: Sink) -> bool {
    sink.answer(|| {
        let (mut pieces, mut spans, mut scratch) = (Vec::new(), Vec::new(), PreTokenizerScratch::default());
        for segment in
            SpecialSegmentIterator::new(&text.text(), tokenizer.get_added_vocabulary(), false, !match_special)
        {
            match segment {
                Segment::SpecialToken(id) => pieces.extend((!id).to_ne_bytes()),
                Segment::Text { text, .. } => {
                    let normal = normalize_all(tokenizer.get_normalizers(), text)?;
                    i32::try_from(normal.len()).map_err(|_| "it is longer than 2 GiB")?;
                    spans.clear();
                    tokenizer.get_pre_tokenizer().pre_tokenize(&normal, &mut scratch, &mut spans)?;
                    for span in &spans {
                        pieces.extend((span.range().len() as u32).to_ne_bytes());
                        pieces.extend(normal[span.range()].bytes());
                    }
                }
            }
        }
        Ok(pieces)
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn weft_tokenizer_decode(tokenizer: &Tokenizer, ids: *const u32, count: usize, sink: Sink) -> bool {
    let ids = match count {
        0 => &[],
        // SAFETY: the caller lends `count` ids.
        _ => unsafe { std::slice::from_raw_parts(ids, count) },
    };
    sink.answer(|| tokenizer.decode(ids, &DecodeOptions::default()))
}

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_spelling(tokenizer: &Tokenizer, id: u32, sink: Sink) -> bool {
    sink.answer(|| Ok(tokenizer.id_to_token(id).unwrap_or_default()))
}

#[unsafe(no_mangle)]
extern "C" fn weft_tokenizer_find(tokenizer: &Tokenizer, spelling: Bytes) -> i64 {
    let find = AssertUnwindSafe(|| tokenizer.token_to_id(&spelling.text()));
    catch_unwind(find).ok().flatten().map_or(-1, i64::from)
}
