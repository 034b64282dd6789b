//! Types that both the public modules and the host calls use.

pub mod http;
pub mod sql;
