//! The `tojson` filter of transformers, which is Python's `json.dumps`: Jinja's own escapes HTML and sorts keys.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, State, Value};

const MAX_DEPTH: usize = 128;

struct Style<'a> {
    /// Takes the template's fuel for so many bytes. Shared parts can make a small value's text huge.
    charge: &'a dyn Fn(usize) -> Result<(), Error>,
    indent: Option<usize>,
    after_item: String,
    after_key: String,
    sort_keys: bool,
}

impl Style<'_> {
    fn line_break(&self, depth: usize) -> String {
        self.indent.map_or_else(String::new, |indent| format!("\n{}", " ".repeat(indent * depth)))
    }

    fn enclose(&self, open: char, items: &[String], close: char, depth: usize) -> Result<String, Error> {
        if items.is_empty() {
            return Ok(format!("{open}{close}"));
        }
        let (inner, outer) = (self.line_break(depth + 1), self.line_break(depth));
        let separator = format!("{}{inner}", self.after_item);
        (self.charge)(items.iter().map(|item| item.len() + separator.len()).sum())?;
        Ok(format!("{open}{inner}{}{outer}{close}", items.join(&separator)))
    }

    fn dump(&self, value: &Value, depth: usize) -> Result<String, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::new(ErrorKind::InvalidOperation, "tojson: nested too deeply"));
        }
        (self.charge)(value.as_str().map_or(0, str::len))?;
        let mut items = Vec::new();
        match value.kind() {
            ValueKind::Map => {
                let mut keys: Vec<Value> = value.try_iter()?.collect();
                keys.iter().try_for_each(check_scalar)?;
                if self.sort_keys {
                    keys.sort();
                }
                for key in keys {
                    let name = serde_json::Value::from(key.to_string()).to_string();
                    (self.charge)(name.len() + self.after_key.len())?;
                    let item = self.dump(&value.get_item(&key)?, depth + 1)?;
                    items.push(format!("{name}{}{item}", self.after_key));
                }
                self.enclose('{', &items, '}', depth)
            }
            ValueKind::Seq | ValueKind::Iterable => {
                for item in value.try_iter()? {
                    items.push(self.dump(&item, depth + 1)?);
                }
                self.enclose('[', &items, ']', depth)
            }
            _ => {
                serde_json::to_string(value).map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))
            }
        }
    }
}

fn check_scalar(value: &Value) -> Result<(), Error> {
    match value.as_object() {
        Some(_) => Err(Error::new(ErrorKind::InvalidOperation, "tojson: a key or a separator is a container")),
        None => Ok(()),
    }
}

fn escape_non_ascii(json: &str) -> String {
    json.encode_utf16()
        .map(|unit| match u8::try_from(unit) {
            Ok(ascii @ ..0x7f) => char::from(ascii).to_string(),
            _ => format!("\\u{unit:04x}"),
        })
        .collect()
}

pub fn tojson(state: &State, value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent = options.get::<Option<u8>>("indent")?.map(usize::from);
    let (after_item, after_key) = match options.get::<Option<Value>>("separators")? {
        Some(pair) => {
            let parts = [pair.get_item_by_index(0)?, pair.get_item_by_index(1)?];
            parts.iter().try_for_each(check_scalar)?;
            (parts[0].to_string(), parts[1].to_string())
        }
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let sort_keys = options.get::<Option<bool>>("sort_keys")?.unwrap_or(false);
    let ensure_ascii = options.get::<Option<bool>>("ensure_ascii")?.unwrap_or(false);
    options.assert_all_used()?;
    let charge = &|bytes| state.consume_fuel(4 + bytes as u64 / 16);
    let json = Style { charge, indent, after_item, after_key, sort_keys }.dump(value, 0)?;
    Ok(if ensure_ascii { escape_non_ascii(&json) } else { json })
}
