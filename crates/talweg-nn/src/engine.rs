//! Where the arithmetic runs.

use std::num::NonZeroUsize;
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};
use talweg_kernels::{Cpu, Precision};
use talweg_text::ErrorKind;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("cannot start the threads: {0}. Ask for fewer with --threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl EngineError {
    pub fn kind(&self) -> ErrorKind {
        ErrorKind::Run
    }
}

/// An instruction set and a thread pool of our own, so that no process-wide state is involved.
#[derive(Clone)]
pub struct Engine {
    pub cpu: Cpu,
    pool: Arc<ThreadPool>,
}

impl Engine {
    /// With no number of threads, there is one for each core.
    pub fn new(threads: Option<NonZeroUsize>, precision: Precision) -> Result<Self, EngineError> {
        let pool = ThreadPoolBuilder::new().num_threads(threads.map_or_else(cores, Into::into));
        Ok(Self { cpu: Cpu::best(precision), pool: pool.build()?.into() })
    }

    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// Runs `work` with this pool as the current one.
    pub fn install<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        let interruption = talweg_text::Interruption::current();
        self.pool.install(|| interruption.during(work))
    }

    pub fn instruction_set(&self) -> &'static str {
        self.cpu.name()
    }
}

/// Candle hands large element-wise operations to a pool of its own, whose waiting threads spin and
/// take the cores from ours. Only the environment can turn that off.
///
/// # Safety
/// No other thread may be running.
#[allow(unsafe_code)]
pub unsafe fn keep_candle_on_our_threads() {
    // SAFETY: the caller has no other thread that could read the environment meanwhile.
    unsafe { std::env::set_var("CANDLE_NUM_THREADS", "1") }
}

/// Has candle read `CANDLE_NUM_THREADS` now, which it does only once. So a library's caller can set
/// that variable for this call alone.
pub fn settle_candle_threads() {
    candle_core::utils::barrier_pool();
}

fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}
