use wasmill_sdk::{Job, Result, handler};

#[derive(serde::Deserialize)]
struct Args {
    name: String,
}

#[handler]
fn hello(job: Job<Args>) -> Result<String> {
    Ok(format!("Hello, {}!", job.args.name))
}

#[cfg(test)]
mod tests {
    use wasmill_sdk::{json, testing};

    #[test]
    fn greets_by_name() {
        assert_eq!(testing::run(super::hello, json!({ "name": "Ada" })), Ok(json!("Hello, Ada!")));
    }
}
