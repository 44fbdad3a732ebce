//! The functions of `include/weft_grammar_bridge.h`, which states what their callers must pass.

#[path = "../../abi.rs"]
mod abi;

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};

use abi::{Bytes, Sink};

#[unsafe(no_mangle)]
unsafe extern "C" fn weft_grammar_compiler_new(
    tokens: *const Bytes,
    count: u32,
    stops: *const u32,
    stop_count: usize,
    error: Sink,
) -> Option<Box<ParserFactory>> {
    // SAFETY: the caller lends that many of each, and at least one.
    let (tokens, stops) =
        unsafe { (std::slice::from_raw_parts(tokens, count as usize), std::slice::from_raw_parts(stops, stop_count)) };
    error.attempt(|| {
        let words: Vec<Vec<u8>> = tokens.iter().map(|token| token.slice().to_vec()).collect();
        let trie = TokTrie::from(&TokRxInfo::new(count, stops[0]), &words).with_eos_tokens(stops);
        let environment: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&environment)?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Box::new(factory))
    })
}

#[unsafe(no_mangle)]
extern "C" fn weft_grammar_compiler_free(_compiler: Option<Box<ParserFactory>>) {}

#[unsafe(no_mangle)]
extern "C" fn weft_matcher_new(
    compiler: &ParserFactory,
    kind: Bytes,
    source: Bytes,
    error: Sink,
) -> Option<Box<Matcher>> {
    error.attempt(|| {
        let grammar = TopLevelGrammar::from_tagged_str(&kind.text(), &source.text())?;
        let mut matcher = Matcher::new(Ok(compiler.create_parser(grammar)?));
        matcher.compute_mask_or_eos()?; // A grammar that no text fits fails here.
        Ok(Box::new(matcher))
    })
}

#[unsafe(no_mangle)]
extern "C" fn weft_matcher_copy(matcher: &Matcher) -> Box<Matcher> {
    Box::new(matcher.deep_clone())
}

#[unsafe(no_mangle)]
extern "C" fn weft_matcher_free(_matcher: Option<Box<Matcher>>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn weft_matcher_allow(matcher: &mut Matcher, mask: *mut u32, words: usize, sink: Sink) -> bool {
    // SAFETY: the caller lends that many words, and at least one.
    let mask = unsafe { std::slice::from_raw_parts_mut(mask, words) };
    sink.answer(|| {
        let allowed = matcher.compute_mask_or_eos()?;
        mask.iter_mut().zip(allowed.as_slice()).for_each(|(word, bits)| *word |= bits);
        Ok("")
    })
}

#[unsafe(no_mangle)]
extern "C" fn weft_matcher_take_token(matcher: &mut Matcher, id: u32) -> bool {
    matcher.consume_token(id).is_ok()
}

#[unsafe(no_mangle)]
extern "C" fn weft_matcher_take_text(matcher: &mut Matcher, text: Bytes) -> bool {
    let ids = matcher.tok_env().map(|environment| environment.tokenize_bytes(text.slice()));
    ids.and_then(|ids| matcher.consume_tokens(&ids)).is_ok()
}
