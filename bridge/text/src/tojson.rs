//! The `tojson` filter of transformers, which is Python's `json.dumps`: Jinja's own escapes HTML and sorts keys.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Error, ErrorKind, Value};

const MAX_DEPTH: usize = 128;

struct Style {
    indent: Option<usize>,
    after_item: String,
    after_key: String,
    sort_keys: bool,
}

impl Style {
    fn line_break(&self, depth: usize) -> String {
        self.indent.map_or_else(String::new, |indent| format!("\n{}", " ".repeat(indent * depth)))
    }

    fn enclose(&self, open: char, items: &[String], close: char, depth: usize) -> String {
        if items.is_empty() {
            return format!("{open}{close}");
        }
        let (inner, outer) = (self.line_break(depth + 1), self.line_break(depth));
        let body = items.join(&format!("{}{inner}", self.after_item));
        format!("{open}{inner}{body}{outer}{close}")
    }

    fn dump(&self, value: &Value, depth: usize) -> Result<String, Error> {
        if depth > MAX_DEPTH {
            return Err(Error::new(ErrorKind::InvalidOperation, "tojson: nested too deeply"));
        }
        let mut items = Vec::new();
        match value.kind() {
            ValueKind::Map => {
                let mut keys: Vec<Value> = value.try_iter()?.collect();
                if self.sort_keys {
                    keys.sort();
                }
                for key in keys {
                    let name = serde_json::Value::from(key.to_string());
                    let item = self.dump(&value.get_item(&key)?, depth + 1)?;
                    items.push(format!("{name}{}{item}", self.after_key));
                }
                Ok(self.enclose('{', &items, '}', depth))
            }
            ValueKind::Seq | ValueKind::Iterable => {
                for item in value.try_iter()? {
                    items.push(self.dump(&item, depth + 1)?);
                }
                Ok(self.enclose('[', &items, ']', depth))
            }
            _ => {
                serde_json::to_string(value).map_err(|error| Error::new(ErrorKind::BadSerialization, error.to_string()))
            }
        }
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

pub fn tojson(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent = options.get::<Option<u8>>("indent")?.map(usize::from);
    let (after_item, after_key) = match options.get::<Option<Value>>("separators")? {
        Some(pair) => (pair.get_item_by_index(0)?.to_string(), pair.get_item_by_index(1)?.to_string()),
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let sort_keys = options.get::<Option<bool>>("sort_keys")?.unwrap_or(false);
    let ensure_ascii = options.get::<Option<bool>>("ensure_ascii")?.unwrap_or(false);
    options.assert_all_used()?;
    let json = Style { indent, after_item, after_key, sort_keys }.dump(value, 0)?;
    Ok(if ensure_ascii { escape_non_ascii(&json) } else { json })
}
