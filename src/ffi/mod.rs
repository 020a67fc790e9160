//! The C boundary: the only raw pointers. `ggml-glue/` holds ggml's vtables, and calls the functions in `engine`.

mod engine;
mod exports;
mod guard;
mod host;
mod registry;
mod report;
mod translate;
