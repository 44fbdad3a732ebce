//! The Jinja environment that transformers gives chat templates.

use std::fmt::Write;

use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, Error, ErrorKind, Value};

use crate::abi::{Bytes, Sink};
use crate::tojson::tojson;

fn raise_exception(message: String) -> Result<Value, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

fn strftime_now(format: &str) -> Result<String, Error> {
    let mut text = String::new();
    write!(text, "{}", chrono::Local::now().format(format))
        .map_err(|_| Error::new(ErrorKind::InvalidOperation, format!("bad time format {format:?}")))?;
    Ok(text)
}

#[unsafe(no_mangle)]
extern "C" fn weft_template_render(source: Bytes, variables: Bytes, fuel: u64, sink: Sink) -> bool {
    sink.answer(|| {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
        environment.set_fuel(Some(fuel));
        environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
        environment.add_function("raise_exception", raise_exception);
        environment.add_function("strftime_now", strftime_now);
        environment.add_filter("tojson", tojson);
        let variables: Value = serde_json::from_str(&variables.text())?;
        Ok(environment.render_named_str("template", &source.text(), variables)?)
    })
}
