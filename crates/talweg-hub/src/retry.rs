//! Which faults get another attempt, and when.

use std::io;
use std::time::{Duration, SystemTime};

use crate::error::{Failure, Fault};
use crate::exchange::Answer;
use crate::limits::Limits;

const MOST_RETRIES: u32 = 4;
/// The hub counts requests in windows of five minutes.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct Retries {
    first_pause: Duration,
    used: u32,
}

impl Retries {
    pub fn new(first_pause: Duration) -> Self {
        Self { first_pause, used: 0 }
    }

    /// Returns when it is time for the next attempt, or fails if there is to be none.
    pub fn wait_after(&mut self, failure: Failure, limits: Limits) -> Result<(), Failure> {
        let Failure::Fault(fault) = &failure else { return Err(failure) };
        if !may_pass(fault) || self.used == MOST_RETRIES {
            return Err(failure);
        }
        let mut pause = self.first_pause * (1 << self.used);
        if let &Fault::Busy { wait: Some(wait), .. } = fault {
            if wait > LONGEST_WAIT.min(limits.time_left()) {
                return Err(Fault::LongWait(wait).into());
            }
            pause = pause.max(wait);
        }
        self.used += 1;
        limits.sleep(pause)
    }
}

fn may_pass(fault: &Fault) -> bool {
    use ureq::Error;
    match fault {
        Fault::Stalled(_) | Fault::CutOff | Fault::Busy { .. } => true,
        // TLS reports a bad certificate as invalid data.
        Fault::Connection(Error::Io(error)) => error.kind() != io::ErrorKind::InvalidData,
        Fault::Connection(error) => matches!(
            error,
            Error::Timeout(_)
                | Error::HostNotFound
                | Error::ConnectionFailed
                | Error::ConnectProxyFailed(_)
                | Error::Protocol(_)
        ),
        _ => false,
    }
}

pub(crate) fn requested_wait(answer: &Answer) -> Option<Duration> {
    let standard = answer.header("retry-after").and_then(retry_after);
    standard.or_else(|| rate_limit_reset(answer.header("ratelimit")?))
}

fn retry_after(value: &str) -> Option<Duration> {
    let until_date =
        || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// In a value such as `"resolvers";r=0;t=55`, no requests remain for 55 seconds.
fn rate_limit_reset(value: &str) -> Option<Duration> {
    let number = |key| value.split(';').find_map(|own| own.trim().strip_prefix(key)?.parse().ok());
    number("t=").filter(|_| number("r=") == Some(0)).map(Duration::from_secs)
}
