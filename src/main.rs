//! The `perc` command.

fn main() -> std::process::ExitCode {
    // Outside a desktop, Mesa's layer for choosing a display's GPU only prints false errors about finding no display.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started, so none can be reading the environment.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    perc::cli::main(std::env::args_os().collect()).into()
}

/// Tables are many small blocks. It keeps those in huge pages and reuses them, which spares most page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
