//! The two forms of a plugin's code, before and after instantiation.

use wasmtime::{Result, Store};

use crate::bindings;
use crate::bindings::exports::wasmill::job::handler::Stop;
use crate::guest::script::{RunFunction, ScriptPre, call_script};
use crate::guest::state::Guest;

pub(crate) enum LinkedCode {
    Component(bindings::PluginPre<Guest>),
    Script(Box<ScriptPre>),
}

pub(crate) enum Exports {
    Component(bindings::Plugin),
    Script(RunFunction),
}

impl LinkedCode {
    pub async fn instantiate(&self, store: &mut Store<Guest>) -> Result<Exports> {
        match self {
            Self::Component(component) => component.instantiate_async(store).await.map(Exports::Component),
            Self::Script(script) => script.instantiate(store).await.map(Exports::Script),
        }
    }
}

impl Exports {
    pub async fn call_handler(&self, store: &mut Store<Guest>, args: &str) -> Result<Result<String, Stop>> {
        match self {
            Self::Component(component) => component.wasmill_job_handler().call_run(store, args).await,
            Self::Script(run) => call_script(store, run, args).await,
        }
    }
}
