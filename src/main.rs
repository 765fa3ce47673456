//! The `perc` command.

fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started.
    unsafe { perc::cli::silence_mesa() };
    perc::cli::main(std::env::args_os().collect()).into()
}

/// Tables are many small blocks. It keeps those in huge pages and reuses them, which spares most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
