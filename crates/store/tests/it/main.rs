//! Tests of the store on real files, with real processes where they share a home.

mod blobs;
mod cache;
mod damage;
mod formats;
mod home;
mod processes;
mod program_run;
mod retention;
mod runs;
mod samples;
mod sealed;
mod tokens;
mod trim;
