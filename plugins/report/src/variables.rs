//! Converts JSON to template variables, and records the digits of each decimal number.
//!
//! MiniJinja computes, compares and sorts only its own floats, which lose trailing zeros and all but 17 digits. So a
//! template gets floats, and `DigitTable` looks up a float's source text when it is printed.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use minijinja::Value;
use minijinja::value::{Enumerator, Object, ObjectRepr};
use serde_json::value::RawValue;

/// The text of each float, by its bits. Of `22.5` and `22.50`, it has the one that the template read last.
#[derive(Clone, Debug, Default)]
pub struct DigitTable(Arc<Mutex<HashMap<u64, Arc<str>>>>);

impl DigitTable {
    fn lock_table(&self) -> MutexGuard<'_, HashMap<u64, Arc<str>>> {
        self.0.lock().expect("a plugin has one thread")
    }

    pub fn get_text(&self, value: &Value) -> Option<Arc<str>> {
        let float = f64::try_from(value.clone()).ok().filter(|_| value.is_number() && !value.is_integer())?;
        self.lock_table().get(&float.to_bits()).cloned()
    }

    /// Different numbers that round to one float get adjacent floats, so that neither prints as the other.
    fn assign_float(&self, text: &Arc<str>, mut float: f64) -> f64 {
        let mut table = self.lock_table();
        let trim_zeros = |text: &str| text.trim_end_matches('0').to_owned();
        let is_greater = table.get(&float.to_bits()).is_some_and(|other| (text > other) == (float > 0.0));
        while float.is_finite()
            && table.get(&float.to_bits()).is_some_and(|other| {
                let [text, other] = [text, other].map(|text| trim_zeros(text));
                text != other && !(text.contains(['e', 'E']) || other.contains(['e', 'E']))
            })
        {
            float = if is_greater { float.next_up() } else { float.next_down() };
        }
        table.insert(float.to_bits(), text.clone());
        float
    }

    pub fn parse_variables(&self, json: &RawValue) -> serde_json::Result<Value> {
        Ok(self.parse_node(json)?.value)
    }

    fn parse_node(&self, json: &RawValue) -> serde_json::Result<Node> {
        let text = json.get();
        let value = match text.as_bytes()[0] {
            b'{' => {
                let members = serde_json::from_str::<BTreeMap<String, &RawValue>>(text)?.into_iter();
                let members = members.map(|(key, json)| Ok((key, self.parse_node(json)?)));
                Value::from_object(Map(members.collect::<serde_json::Result<_>>()?))
            }
            b'[' => {
                let items = serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter();
                Value::from_object(List(items.map(|json| self.parse_node(json)).collect::<Result<_, _>>()?))
            }
            b'"' => serde_json::from_str::<String>(text)?.into(),
            b't' | b'f' => (text == "true").into(),
            b'n' => ().into(),
            _ => match (text.parse::<i64>(), text.parse::<i128>()) {
                (Ok(integer), _) => integer.into(),
                (_, Ok(integer)) => integer.into(),
                _ => {
                    let text: Arc<str> = text.into();
                    let float = self.assign_float(&text, text.parse().expect("a JSON number is a valid float"));
                    return Ok(Node { value: float.into(), decimal: Some((self.clone(), float.to_bits(), text)) });
                }
            },
        };
        Ok(Node { value, decimal: None })
    }
}

#[derive(Debug)]
struct Node {
    value: Value,
    decimal: Option<(DigitTable, u64, Arc<str>)>,
}

impl Node {
    fn read_value(&self) -> Value {
        if let Some((digits, bits, text)) = &self.decimal {
            digits.lock_table().insert(*bits, text.clone());
        }
        self.value.clone()
    }
}

#[derive(Debug)]
struct Map(BTreeMap<String, Node>);

impl Object for Map {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_str()?).map(Node::read_value)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.keys().map(Value::from).collect())
    }
}

#[derive(Debug)]
struct List(Vec<Node>);

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.get(key.as_usize()?).map(Node::read_value)
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.0.len())
    }
}
