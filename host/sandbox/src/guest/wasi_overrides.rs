//! Wraps the WASI imports that open file descriptors, and the one through which I/O errors pass.

use wasmtime::component::{Linker, Resource, ResourceType};
use wasmtime_wasi::filesystem::{Descriptor, WasiFilesystemView};
use wasmtime_wasi::p2::IoError;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, OpenFlags, PathFlags,
};
use wasmtime_wasi_http::WasiHttpView;
use wasmtime_wasi_http::p2::bindings::http::outgoing_handler;

use crate::guest::state::Guest;

/// Must be the version that Wasmtime defines. The linker resolves every compatible import to it.
const WASI_VERSION: &str = "0.2.12";

type OpenParameters = (Resource<Descriptor>, PathFlags, String, OpenFlags, DescriptorFlags);

pub(super) fn add_to_linker(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let add_version = |interface: &str| format!("{interface}@{WASI_VERSION}");
    linker.allow_shadowing(true);

    linker.instance(&add_version("wasi:filesystem/preopens"))?.func_wrap("get-directories", |mut store, (): ()| {
        let guest = store.data_mut();
        guest.mount_directories()?;
        Ok((preopens::Host::get_directories(&mut guest.filesystem())?,))
    })?;

    let mut filesystem = linker.instance(&add_version("wasi:filesystem/types"))?;
    filesystem.func_wrap_async("[method]descriptor.open-at", |mut store, parameters| {
        Box::new(async move { Ok((open_file(store.data_mut(), parameters).await?,)) })
    })?;

    let mut http = linker.instance(&add_version("wasi:http/outgoing-handler"))?;
    http.func_wrap("handle", |mut store, (request, options)| {
        let guest = store.data_mut();
        guest.reserve_descriptors(1)?;
        Ok((match outgoing_handler::Host::handle(&mut guest.http(), request, options) {
            Ok(response) => Ok(response),
            Err(error) => Err(error.downcast()?),
        },))
    })?;

    let mut io_error = linker.instance(&add_version("wasi:io/error"))?;
    io_error.resource("error", ResourceType::host::<IoError>(), |mut store, index| {
        let guest = store.data_mut();
        let error = guest.filesystem().table.delete(Resource::<IoError>::new_own(index))?;
        if let Some(error) = error.downcast_ref::<std::io::Error>() {
            guest.capabilities.file_errors.record_error(&guest.context.log, error);
        }
        Ok(())
    })?;

    linker.allow_shadowing(false);
    Ok(())
}

pub(super) async fn open_file(
    guest: &mut Guest,
    (directory, path_flags, path, open_flags, flags): OpenParameters,
) -> wasmtime::Result<Result<Resource<Descriptor>, ErrorCode>> {
    guest.get_wasi().descriptors.check_file_limit()?;
    guest.reserve_descriptors(1)?;
    let result = guest.filesystem().open_at(directory, path_flags, path, open_flags, flags).await;
    match result {
        Ok(resource) => {
            let file = match guest.filesystem().table.get(&resource)? {
                Descriptor::File(file) => file.file.clone(),
                Descriptor::Dir(directory) => directory.dir.clone(),
            };
            guest.get_wasi().descriptors.track_file(&file);
            Ok(Ok(resource))
        }
        Err(error) => {
            let code = error.downcast()?;
            // WASI has no code for EMFILE, so Wasmtime reports it as `io`.
            if code == ErrorCode::Io {
                guest.reserve_descriptors(1)?;
            }
            Ok(Err(code))
        }
    }
}
