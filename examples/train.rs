//! Trains on a file and on slices, with progress and a deadline.
//!
//! Run it with `cargo run --release --example train [DATA [MODEL]]`.

use std::time::{Duration, Instant};

use perc::{Data, Event, Observer, Options};

/// Prints notes and every fifth of the way, and cancels at its deadline.
struct Progress {
    deadline: Instant,
    next_share: f64,
}

impl Progress {
    fn new() -> Self {
        Self { deadline: Instant::now() + Duration::from_secs(600), next_share: 0.2 }
    }
}

impl Observer for Progress {
    fn notify(&mut self, event: Event<'_>) {
        match event {
            Event::Note(note) => eprintln!("note: {note}"),
            Event::Training { share, loss } if share >= self.next_share => {
                eprintln!("{:3.0}%  loss {loss:.4}", 100.0 * share);
                self.next_share = share + 0.2;
            }
            _ => {}
        }
    }

    fn cancelled(&self) -> bool {
        Instant::now() > self.deadline
    }
}

fn main() -> perc::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let file = Data::open(arguments.next().unwrap_or("digits".into()))?;
    let trained = perc::train(&file, &Options { single: true, ..Options::default() }, &mut Progress::new())?;
    println!("{}", trained.summary);
    if let Some(path) = arguments.next() {
        trained.model.save(path)?;
    }

    // Points of a grid, and the height of a saddle at each.
    let points: Vec<[f32; 2]> =
        (0..900).map(|point| [point % 30, point / 30].map(|step| step as f32 / 15.0 - 1.0)).collect();
    let heights: Vec<f32> = points.iter().map(|[x, y]| x * y).collect();
    let slices = Data::rows(points.as_flattened(), 2)?.with_targets(&heights)?;
    let options = Options { single: true, hidden: Some(vec![32, 32]), epochs: Some(100), ..Options::default() };
    let model = perc::train(&slices, &options, &mut Progress::new())?.model;
    let answers = model.predict(&Data::rows(&[0.5, 0.5, -0.5, 0.8], 2)?)?;
    println!("0.5 x 0.5 and -0.5 x 0.8 are about {:.2?}", answers.into_values());
    Ok(())
}
