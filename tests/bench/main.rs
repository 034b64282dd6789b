//! Times wasmill and its peers side by side, on one Postgres in one run. docs/performance.md has
//! the method. Name sections to run only those: `cargo bench -- drain pickup`.

mod drain;
mod flow;
mod handlers;
mod idle;
mod interfaces;
mod measure;
mod peers;
mod producers;
mod reloading;
mod scale;
mod scripts;
#[path = "../support/mod.rs"]
mod support;
mod sustained;

use support::Postgres;

type Section = fn(&Postgres);

const SECTIONS: &[(&str, Section)] = &[
    ("drain", drain::compare_with_peers),
    ("args", drain::measure_large_args),
    ("hosts", drain::measure_hosts_and_delay),
    ("pickup", idle::measure_pickup),
    ("memory", idle::measure_memory),
    ("fleet", idle::measure_fleet),
    ("producers", producers::compare_with_notifying_insert),
    ("peer-producers", producers::compare_with_peers),
    ("keys", flow::measure_keys),
    ("workflows", flow::measure_workflows),
    ("cron", flow::measure_cron),
    ("fairness", flow::measure_fairness),
    ("languages", scripts::compare_with_peers),
    ("packages", scripts::measure_packages),
    ("script-compute", scripts::measure_computation),
    ("script-memory", scripts::measure_waiting_jobs),
    ("webhooks", handlers::measure_webhooks),
    ("csv", handlers::measure_csv_import),
    ("compute", handlers::measure_compute),
    ("deploy", reloading::measure_deployment),
    ("save", reloading::measure_rebuild),
    ("interfaces", interfaces::measure_cli_and_api),
    ("partitions", scale::measure_many_partitions),
    ("large", scale::measure_ten_million_jobs),
    ("sustained", sustained::compare_with_fastest_peer),
];

fn main() {
    let requested: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names: Vec<&str> = SECTIONS.iter().map(|(name, _)| *name).collect();
    assert!(requested.iter().all(|name| names.contains(&&**name)), "the sections are: {}", names.join(", "));
    let postgres = Postgres::start(&measure::SERVER_SETTINGS);
    let (version, cores) = (
        postgres.open_admin_session().fetch_text("show server_version"),
        std::thread::available_parallelism().unwrap(),
    );
    println!("Postgres {version}, {cores} cores, medians of {}", measure::get_round_count());
    for (name, section) in
        SECTIONS.iter().filter(|(name, _)| requested.is_empty() || requested.contains(&name.to_string()))
    {
        println!("\n## {name}");
        section(&postgres);
    }
}
