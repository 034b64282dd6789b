//! The data of one instance's store.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

use crate::backend::JobContext;
use crate::bindings::exports::wasmill::job::handler::Stop;
use crate::capabilities::CapabilityState;
use crate::capabilities::context::{CallContext, PluginState};
use crate::capabilities::files::Mounts;
use crate::capabilities::http::HttpHooks;
use crate::capabilities::http::session::{HttpSession, MAX_HEADER_BYTES};
use crate::descriptors::DescriptorReservation;
use crate::error::HostCallError;
use crate::limits::MAX_JSON_BYTES;
use crate::log::Log;
use crate::memory::MemoryMeter;
use crate::script::message::Mailbox;

/// With `MAX_HEADER_BYTES`, bounds the host memory that a guest's WASI resources use.
const MAX_RESOURCE_HANDLES: usize = 4096;
/// Files that one job leaks must not exhaust the next job's limit.
const MAX_OPEN_FILES_FOR_REUSE: usize = 4;

pub(crate) struct Guest {
    pub meter: MemoryMeter,
    /// Created on first use, because most jobs never call WASI.
    wasi: Option<Box<WasiState>>,
    pub context: CallContext,
    pub capabilities: CapabilityState,
    /// A component uses neither of these.
    pub mailbox: Mailbox,
    pub script_outcome: Option<Result<String, Stop>>,
}

pub(super) struct WasiState {
    context: WasiCtx,
    http: WasiHttpCtx,
    table: ResourceTable,
    pub descriptors: DescriptorReservation,
    pub mounts: Mounts,
    /// The guest path and the resource of each mount, for a script.
    pub directory_handles: Vec<(String, u32)>,
}

impl WasiState {
    fn new(log: &Log) -> Box<Self> {
        let mut builder = WasiCtx::builder();
        builder.stdout(log.clone()).stderr(log.clone()).max_random_size(MAX_JSON_BYTES as u64);
        builder.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        let (mut table, mut http) = (ResourceTable::new(), WasiHttpCtx::new());
        table.set_max_capacity(MAX_RESOURCE_HANDLES);
        http.set_field_size_limit(MAX_HEADER_BYTES);
        let (descriptors, mounts, directory_handles) = Default::default();
        Box::new(Self { context: builder.build(), http, table, descriptors, mounts, directory_handles })
    }
}

impl Guest {
    pub fn new(plugin: Arc<PluginState>, meter: MemoryMeter, job: JobContext, deadline: Instant) -> Self {
        let (log, redactor, capabilities, mailbox) = Default::default();
        let context = CallContext { plugin, job, deadline, log, redactor };
        Self { meter, wasi: None, context, capabilities, mailbox, script_outcome: None }
    }

    /// Replaces everything that the host holds for the instance, except its handles to its own memory and engine.
    pub fn replace_with(&mut self, mut guest: Self) {
        (guest.mailbox.memory, guest.mailbox.engine) = (self.mailbox.memory, self.mailbox.engine);
        *self = guest;
    }

    pub(super) fn get_wasi(&mut self) -> &mut WasiState {
        self.wasi.get_or_insert_with(|| WasiState::new(&self.context.log))
    }

    pub(super) fn get_http_hooks(&mut self) -> &HttpHooks {
        self.capabilities.http.get_or_insert_with(|| create_http_hooks(&self.context))
    }

    /// Reserves `new_count` file descriptors in addition to those that the instance holds.
    pub(super) fn reserve_descriptors(&mut self, new_count: usize) -> Result<(), HostCallError> {
        let socket_count = self.count_open_exchanges();
        self.get_wasi().descriptors.reserve_descriptors(socket_count + new_count)
    }

    /// Opens the granted directories on first use, so that a job that uses no files holds no descriptors.
    pub(super) fn mount_directories(&mut self) -> Result<(), HostCallError> {
        let directory_count = self.context.plugin.grants.files.as_ref().map_or(0, BTreeMap::len);
        if directory_count == 0 || self.get_wasi().mounts.is_initialized {
            return Ok(());
        }
        self.reserve_descriptors(directory_count)?;
        let wasi = self.wasi.get_or_insert_with(|| WasiState::new(&self.context.log));
        wasi.mounts.mount_all(&self.context, &mut wasi.context);
        wasi.descriptors.directory_count = directory_count;
        Ok(())
    }

    /// Discards the attempt's state. Returns false if the instance must not run another job.
    pub fn prepare_for_reuse(&mut self) -> bool {
        self.capabilities.http_operations = None;
        // An open HTTP request would outlive its job.
        if self.count_open_exchanges() > 0 {
            return false;
        }
        self.capabilities = CapabilityState::default();
        let job = &mut self.context.job;
        (job.journal, job.statements, job.trace) = (None, None, None);
        self.wasi.as_mut().is_none_or(|wasi| {
            wasi.descriptors.release_unused();
            wasi.descriptors.count_open_files() <= MAX_OPEN_FILES_FOR_REUSE
        })
    }

    fn count_open_exchanges(&self) -> usize {
        self.capabilities.http.as_ref().map_or(0, |hooks| hooks.session.count_open_exchanges())
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let wasi = self.get_wasi();
        WasiCtxView { ctx: &mut wasi.context, table: &mut wasi.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let wasi = self.wasi.get_or_insert_with(|| WasiState::new(&self.context.log));
        let hooks = self.capabilities.http.get_or_insert_with(|| create_http_hooks(&self.context));
        WasiHttpCtxView { hooks, ctx: &mut wasi.http, table: &mut wasi.table }
    }
}

impl AsMut<Mailbox> for Guest {
    fn as_mut(&mut self) -> &mut Mailbox {
        &mut self.mailbox
    }
}

fn create_http_hooks(CallContext { plugin, job, log, redactor, .. }: &CallContext) -> HttpHooks {
    HttpHooks {
        session: Arc::new(HttpSession {
            kind: plugin.kind.clone(),
            // The default grant allows no origin.
            grant: plugin.grants.http.clone().unwrap_or_default(),
            clients: plugin.http_clients.clone(),
            log: log.clone(),
            trace: job.trace.clone(),
            redactor: redactor.clone(),
            usage: Default::default(),
        }),
    }
}
