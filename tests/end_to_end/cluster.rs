//! Hive on a real Temporal server and a real S3 server.

mod plans;
mod registry;
mod servers;
