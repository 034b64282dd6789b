//! Validates the `limit` query parameter.

use crate::web::error::ApiError;

const DEFAULT_PAGE_SIZE: u32 = 50;
const MAX_PAGE_SIZE: u32 = 1000;

pub fn get_page_size(limit: Option<u32>) -> Result<u32, ApiError> {
    match limit.unwrap_or(DEFAULT_PAGE_SIZE) {
        limit @ 1..=MAX_PAGE_SIZE => Ok(limit),
        limit => Err(ApiError::bad_request(format!("limit is {limit}, and must be from 1 to {MAX_PAGE_SIZE}"))),
    }
}
