//! Selects the contenders, and runs the drivers in `tests/peers`.
//!
//! `BENCH_PEERS` is a comma-separated list of drivers, and defaults to all. `BENCH_BASELINE` is the absolute path of
//! another wasmill binary, which runs in the same rounds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::measure::print_metric;
use crate::support::{ExpectExit, Postgres, get_repository_root, remove_inherited_settings};

pub struct Peer {
    pub name: &'static str,
    driver: &'static str,
    /// The best of the sizes that were tried; see `tests/peers/README.md`.
    pub drain_slots: usize,
    pub pickup_slots: usize,
    pub produce_slots: usize,
}

pub static BASELINE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let path = std::env::var_os("BENCH_BASELINE").filter(|path| !path.is_empty())?;
    Some(std::fs::canonicalize(&path).unwrap_or_else(|error| panic!("cannot use BENCH_BASELINE={path:?}: {error}")))
});

#[derive(Clone, Copy)]
pub enum Contender {
    /// The baseline binary, or `None` for this build.
    Wasmill(Option<&'static Path>),
    Peer(&'static Peer),
}

static PEERS: [Peer; 6] = [
    Peer { name: "Graphile Worker", driver: "graphile", drain_slots: 5000, pickup_slots: 0, produce_slots: 5000 },
    Peer {
        name: "Graphile Worker, per core",
        driver: "graphile-per-core",
        drain_slots: 1000,
        pickup_slots: 0,
        produce_slots: 1000,
    },
    Peer { name: "pg-boss", driver: "pg-boss", drain_slots: 10_000, pickup_slots: 100, produce_slots: 10_000 },
    Peer {
        name: "pg-boss, per core",
        driver: "pg-boss-per-core",
        drain_slots: 5000,
        pickup_slots: 100,
        produce_slots: 5000,
    },
    Peer { name: "River", driver: "river", drain_slots: 10_000, pickup_slots: 100, produce_slots: 0 },
    Peer { name: "awa", driver: "awa", drain_slots: 10_000, pickup_slots: 0, produce_slots: 0 },
];

/// They are compared only with Python handlers, and only on draining.
pub static PYTHON_PEERS: [Peer; 2] = [
    Peer { name: "PgQueuer", driver: "pgqueuer", drain_slots: 1000, pickup_slots: 0, produce_slots: 0 },
    Peer { name: "Procrastinate", driver: "procrastinate", drain_slots: 30, pickup_slots: 0, produce_slots: 0 },
];

impl Peer {
    /// `numbers` are the amount, the slots and the pad. Returns the `metrics` that the driver prints.
    pub fn run<const N: usize>(
        &self,
        postgres: &Postgres,
        mode: &str,
        numbers: [usize; 3],
        metrics: [&str; N],
    ) -> [f64; N] {
        let server = postgres.get_url("").replace("/?sslmode=disable", "");
        let mut driver = remove_inherited_settings(Command::new(get_repository_root().join("tests/peers/run")));
        let output =
            driver.args([&server, self.driver, mode]).args(numbers.map(|number| number.to_string())).expect_success();
        let printed: Value = serde_json::from_str(output.lines().last().unwrap()).unwrap();
        metrics.map(|name| printed[name].as_f64().unwrap())
    }
}

pub fn find_peer(driver: &str) -> &'static Peer {
    PEERS.iter().find(|peer| peer.driver == driver).unwrap_or_else(|| {
        panic!("BENCH_PEERS lists {driver:?}, which is not one of {:?}", PEERS.each_ref().map(|peer| peer.driver))
    })
}

pub fn list_selected_peers() -> Vec<&'static Peer> {
    let Ok(drivers) = std::env::var("BENCH_PEERS") else { return PEERS.iter().collect() };
    drivers.split(',').map(str::trim).filter(|driver| !driver.is_empty()).map(find_peer).collect()
}

/// This build, the baseline if there is one, and then the selected peers.
pub fn list_contenders() -> Vec<Contender> {
    let binaries = [None].into_iter().chain(BASELINE.as_deref().map(Some));
    binaries.map(Contender::Wasmill).chain(list_selected_peers().into_iter().map(Contender::Peer)).collect()
}

/// `metrics` are in the order of `list_contenders`. The best time is the lowest, and the best rate is the highest.
pub fn print_comparison<const N: usize>(metrics: &[[f64; N]], labels: [&str; N], unit: &str) {
    for (index, label) in labels.iter().enumerate() {
        let values: Vec<f64> = metrics.iter().map(|metrics| metrics[index]).collect();
        for (contender, value) in list_contenders().iter().zip(&values) {
            let name = match contender {
                Contender::Wasmill(None) => "wasmill",
                Contender::Wasmill(Some(_)) => "baseline",
                Contender::Peer(peer) => peer.name,
            };
            print_metric(&format!("{label}: {name}"), *value, unit);
        }
        let (baseline, peers) = values[1..].split_at(BASELINE.iter().len());
        let best_peer = peers.iter().copied().reduce(if unit == "ms" { f64::min } else { f64::max });
        for (name, reference) in [("the baseline", baseline.first().copied()), ("the best peer", best_peer)] {
            if let Some(reference) = reference {
                print_metric(&format!("{label}: wasmill over {name}"), values[0] / reference, "times");
            }
        }
    }
}
