//! Loading, through real files.

mod arrays;
mod includes;
mod mistakes;
mod suites;
