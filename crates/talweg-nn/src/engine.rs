//! Where the arithmetic runs.

use std::cell::OnceCell;
use std::num::NonZeroUsize;

use rayon::{ThreadPool, ThreadPoolBuilder};
use talweg_kernels::{Cpu, Precision};
use talweg_text::ErrorKind;

/// Candle walks a graph by recursion, and a recurrent twin's is as deep as its sequence is long.
const TWIN_STACK_BYTES: usize = 1 << 28;

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error("cannot start the threads: {0}. Ask for fewer with --threads")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error(
        "this talweg was built without CUDA. Leave out --device, or build it with `--features cuda`"
    )]
    WithoutCuda,
    #[error("cannot use the GPU: {0}. Check its driver, or leave out --device")]
    Gpu(#[from] candle_core::Error),
}

impl EngineError {
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::WithoutCuda => ErrorKind::Usage,
            Self::Threads(_) | Self::Gpu(_) => ErrorKind::Run,
        }
    }
}

/// Where training runs the large layers. All else runs on the CPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Cpu,
    /// Their twins, on the first GPU.
    Cuda,
    /// Their twins on the CPU, which tests the GPU's way without one.
    Twins,
}

thread_local! {
    static DEVICE: OnceCell<candle_core::Device> = const { OnceCell::new() };
}

/// The device of the current pool, if its engine trains with twins.
pub fn current_device() -> Option<candle_core::Device> {
    DEVICE.with(|device| device.get().cloned())
}

/// Into how many shares the current pool may cut a batch. A device takes it whole.
pub fn most_shares() -> usize {
    if current_device().is_some() { 1 } else { rayon::current_num_threads() }
}

/// An instruction set and a thread pool of our own, so that no process-wide state is involved.
pub struct Engine {
    pub cpu: Cpu,
    pool: ThreadPool,
}

impl Engine {
    /// With no number of threads, there is one for each core.
    pub fn new(threads: Option<NonZeroUsize>, precision: Precision) -> Result<Self, EngineError> {
        Self::on(Device::Cpu, threads, precision)
    }

    pub fn on(
        device: Device,
        threads: Option<NonZeroUsize>,
        precision: Precision,
    ) -> Result<Self, EngineError> {
        let device = match device {
            Device::Cpu => None,
            Device::Cuda if cfg!(feature = "cuda") => Some(candle_core::Device::new_cuda(0)?),
            Device::Cuda => return Err(EngineError::WithoutCuda),
            Device::Twins => Some(candle_core::Device::Cpu),
        };
        let mut pool = ThreadPoolBuilder::new().num_threads(threads.map_or_else(cores, Into::into));
        if let Some(device) = device {
            let hand_over = move |_| DEVICE.with(|own| _ = own.set(device.clone()));
            pool = pool.stack_size(TWIN_STACK_BYTES).start_handler(hand_over);
        }
        Ok(Self { cpu: Cpu::best(precision), pool: pool.build()? })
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
