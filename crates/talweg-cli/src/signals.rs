//! Ctrl-C, SIGTERM and SIGHUP. Training saves its work, and any other command ends at once.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use talweg::Notice;
use talweg_text::remove_temporary_files_and;

use crate::console::Console;

pub fn listen(console: &Console, stop: Arc<AtomicBool>) -> io::Result<()> {
    let (saves, notices) = (console.saves_on_signal.clone(), console.notices.clone());
    on_signal(move |end| {
        if !saves.load(Relaxed) || stop.load(Relaxed) {
            return remove_temporary_files_and(end);
        }
        notices.show(Notice::Note(
            "stopping. A second Ctrl-C does not wait for the model to be saved".into(),
        ));
        stop.store(true, Relaxed);
    })
}

/// `answer` gets the means to end the process as the signal would have.
#[cfg(unix)]
fn on_signal(answer: impl Fn(&dyn Fn()) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
    let heard = [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !is_ignored(signal));
    let mut signals = signal_hook::iterator::Signals::new(heard)?;
    let listen = move || {
        for signal in signals.forever() {
            answer(&|| _ = signal_hook::low_level::emulate_default_handler(signal));
        }
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

/// As SIGHUP is under `nohup`, and SIGINT in a script's background job.
#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

#[cfg(not(unix))]
fn on_signal(answer: impl Fn(&dyn Fn()) + Send + 'static) -> io::Result<()> {
    let end = || std::process::exit(crate::error::INTERRUPTED.into());
    ctrlc::set_handler(move || answer(&end)).map_err(io::Error::other)
}
