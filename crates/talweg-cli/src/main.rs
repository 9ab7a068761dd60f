//! The `talweg` program.

use std::process::ExitCode;

// It keeps freed buffers and asks for huge pages, which spares page faults in the large tables.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[allow(unsafe_code)]
    // SAFETY: no other thread has been started yet.
    unsafe {
        talweg::keep_candle_on_our_threads();
    }
    // The shells of Windows leave wildcards to the program.
    talweg_cli::main(wild::args_os()).into()
}
