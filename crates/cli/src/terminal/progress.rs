//! The progress bar of a statement that takes a while.

use std::convert::Infallible;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use limno::console::{Monitor, Reading};

use super::{Screen, byte_size, counted, cut, duration, grouped, takes_escapes};

const SHOWN_AFTER: Duration = Duration::from_secs(1);
const FRAME: Duration = Duration::from_millis(100);
const BAR_CELLS: usize = 20;
/// The part that sweeps along the bar while the amount of work is unknown.
const SWEEP_CELLS: usize = 4;
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone)]
pub struct Progress {
    is_enabled: bool,
    monitor: Monitor,
    /// The lock also keeps a frame from landing in the middle of a result.
    line: Arc<Mutex<Line>>,
}

#[derive(Default)]
struct Line {
    started: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(monitor: Monitor, quiet: bool) -> Self {
        Self { is_enabled: !quiet && takes_escapes(&io::stderr()), monitor, line: Arc::default() }
    }

    pub fn start(&self) {
        self.line().started = Some(Instant::now());
    }

    /// Call it before anything else is shown.
    pub fn stop(&self) {
        if std::mem::take(&mut *self.line()).is_drawn {
            _ = io::stderr().write_all(ERASE_LINE.as_bytes());
        }
    }

    /// If the bar is enabled, it needs a runtime with timers.
    pub async fn animate(&self) -> Infallible {
        if !self.is_enabled {
            return std::future::pending().await;
        }
        loop {
            tokio::time::sleep(FRAME).await;
            self.draw();
        }
    }

    fn draw(&self) {
        let mut line = self.line();
        let elapsed = line.started.map(|started| started.elapsed()).unwrap_or_default();
        if elapsed >= SHOWN_AFTER {
            // Room is left for the ^C that the terminal echoes, which must not start a new line.
            let width = Screen::of(io::stderr()).width.saturating_sub(3);
            let text = cut(&frame(elapsed, self.monitor.reading()), width);
            _ = io::stderr().write_all(format!("\r{text}\x1b[K").as_bytes());
            line.is_drawn = true;
        }
    }

    fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn frame(elapsed: Duration, Reading { files, bytes, most_files, .. }: Reading) -> String {
    // Once every file is open, nothing says how much work is left.
    let (filled, opened) = match most_files.filter(|most| files < *most) {
        Some(most) => (
            0..(files * BAR_CELLS as u64 / most) as usize,
            format!("{} of up to {}", grouped(files), counted(most, "file")),
        ),
        None => {
            let end =
                (elapsed.as_millis() / FRAME.as_millis()) as usize % (BAR_CELLS + SWEEP_CELLS);
            (end.saturating_sub(SWEEP_CELLS)..end, counted(files, "file"))
        }
    };
    let bar: String =
        (0..BAR_CELLS).map(|cell| if filled.contains(&cell) { '█' } else { '░' }).collect();
    match files {
        0 => format!("{bar} {}", duration(elapsed)),
        _ => format!("{bar} {} · {opened}, {}", duration(elapsed), byte_size(bytes)),
    }
}
