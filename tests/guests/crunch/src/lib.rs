//! The benchmark's JSON workload: serializes records, and parses them back without a schema.

use wasmill_sdk::{Job, Result, Value, handler};

#[derive(serde::Serialize)]
struct Order {
    id: u32,
    customer: String,
    price: f64,
    tags: [&'static str; 2],
}

#[handler]
pub fn crunch(job: Job<u32>) -> Result<f64> {
    let create_order =
        |id| Order { id, customer: format!("customer \"{id}\""), price: f64::from(id) / 8.0, tags: ["new", "gift"] };
    let text = serde_json::to_string(&(0..job.args).map(create_order).collect::<Vec<_>>())?;
    Ok(serde_json::from_str::<Vec<Value>>(&text)?.iter().filter_map(|order| order["price"].as_f64()).sum::<f64>()
        + 0.25)
}
