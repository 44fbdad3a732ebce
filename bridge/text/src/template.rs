//! The Jinja environment that transformers gives chat templates.

use std::fmt::Write;

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Kwargs;
use minijinja::{Environment, Error, ErrorKind, Output, State, Value, escape_formatter};

use crate::abi::{self, Bytes, Sink};
use crate::tojson::tojson;
use crate::watched::watched;

fn raise_exception(message: String) -> Result<Value, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

fn strftime_now(format: &str) -> Result<String, Error> {
    let mut text = String::new();
    write!(text, "{}", chrono::Local::now().format(format))
        .map_err(|_| Error::new(ErrorKind::InvalidOperation, format!("bad time format {format:?}")))?;
    Ok(text)
}

/// The engine charges for a container's text only once it is written, and tojson as it goes.
fn print(out: &mut Output, state: &mut State, value: &Value) -> Result<(), Error> {
    if value.as_object().is_some() {
        tojson(state, value, Kwargs::from_iter::<[(String, Value); 0]>([]))?;
    }
    escape_formatter(out, state, value)
}

fn render(source: &str, variables: &str, fuel: u64) -> abi::Result<String> {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    environment.set_fuel(Some(fuel));
    environment.set_formatter(print);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_function("raise_exception", raise_exception);
    environment.add_function("strftime_now", strftime_now);
    environment.add_filter("tojson", tojson);
    let variables: Value = serde_json::from_str(variables)?;
    Ok(environment.render_named_str("template", source, variables)?)
}

#[unsafe(no_mangle)]
extern "C" fn weft_template_render(source: Bytes, variables: Bytes, fuel: u64, sink: Sink) -> bool {
    let (text, variables) = (source.text().into_owned(), variables.text().into_owned());
    sink.answer(|| watched(&source.text(), move || render(&text, &variables, fuel)))
}
