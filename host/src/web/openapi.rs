//! Generates the OpenAPI document from the routes and their types.
//!
//! The dashboard's TypeScript types are generated from `openapi.snapshot.json`, which a test keeps up to date.

use std::sync::LazyLock;

use axum::http::header;
use axum::response::IntoResponse;
use utoipa::ToSchema;
use utoipa::openapi::path::Operation;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{
    ComponentsBuilder, Content, InfoBuilder, OpenApi, OpenApiBuilder, Ref, RefOr, ResponseBuilder, Schema,
    SecurityRequirement,
};

use super::error::ApiError;
use super::routes;

const DESCRIPTION: &str = "Either token allows GET requests, and the other methods need the operator token. A request \
                           body is limited to 1 MiB, or 9 MiB for a new job. Text must be UTF-8 without NUL characters.";
const SECURITY_SCHEME: &str = "token";
/// The status, component name and description of the errors that every authenticated route can return.
const ERROR_RESPONSES: [(&str, &str, &str); 3] = [
    ("4XX", "ClientError", "The request is invalid or not authorized, or its resource does not exist."),
    ("500", "InternalError", "A database call failed."),
    ("503", "Unavailable", "The database is unreachable."),
];

pub async fn serve_document() -> impl IntoResponse {
    static JSON: LazyLock<String> = LazyLock::new(|| build_document().to_json().expect("the document is serializable"));
    ([(header::CONTENT_TYPE, "application/json")], JSON.as_str())
}

fn build_document() -> OpenApi {
    let mut authenticated = routes::build_authenticated_routes().into_openapi();
    for operation in list_operations(&mut authenticated) {
        let responses = ERROR_RESPONSES.map(|(status, name, _)| (status.into(), Ref::from_response_name(name).into()));
        operation.responses.responses.extend(responses);
    }
    let mut probes = routes::build_probe_routes().into_openapi();
    list_operations(&mut probes).for_each(|operation| operation.security = Some(Vec::new()));

    let mut components = ComponentsBuilder::new()
        .schema_from::<ApiError>()
        .security_scheme(SECURITY_SCHEME, SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    for (_, name, description) in ERROR_RESPONSES {
        let content = Content::new(Some(Ref::from_schema_name(ApiError::name())));
        let response = ResponseBuilder::new().description(description).content("application/json", content);
        components = components.response(name, response.build());
    }
    let mut document = OpenApiBuilder::new()
        .info(InfoBuilder::new().title("wasmill").version(env!("CARGO_PKG_VERSION")).description(Some(DESCRIPTION)))
        .security(Some([SecurityRequirement::new(SECURITY_SCHEME, [""; 0])]))
        .components(Some(components.build()))
        .build()
        .merge_from(authenticated)
        .merge_from(probes);
    require_response_properties(&mut document);
    document
}

fn list_operations(document: &mut OpenApi) -> impl Iterator<Item = &mut Operation> {
    let path_items = document.paths.paths.values_mut();
    path_items
        .flat_map(|item| [&mut item.get, &mut item.post, &mut item.put, &mut item.patch, &mut item.delete])
        .flatten()
}

/// utoipa documents an `Option` as optional, but a response always has the field, as null. Request types are
/// recognized by `deny_unknown_fields`, which sets `additionalProperties`.
fn require_response_properties(document: &mut OpenApi) {
    for schema in document.components.iter_mut().flat_map(|components| components.schemas.values_mut()) {
        if let RefOr::T(Schema::Object(object)) = schema
            && object.additional_properties.is_none()
        {
            object.required = object.properties.keys().cloned().collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SNAPSHOT_PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/web/openapi.snapshot.json");

    #[test]
    fn the_snapshot_equals_the_generated_document() {
        let expected = build_document().to_pretty_json().unwrap() + "\n";
        if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
            std::fs::write(SNAPSHOT_PATH, &expected).unwrap();
        }
        assert!(
            std::fs::read_to_string(SNAPSHOT_PATH).is_ok_and(|snapshot| snapshot == expected),
            "{SNAPSHOT_PATH} is stale. Regenerate it with `UPDATE_SNAPSHOTS=1 cargo test --workspace --lib -- web::`"
        );
    }
}
