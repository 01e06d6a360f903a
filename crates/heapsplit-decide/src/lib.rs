//! Decides which heap each context of a heap profile belongs in, and what that would gain.
//!
//! [`decide`] takes a profile and [`Options`]. Its [`Decision`] has a type, a worth and a
//! [`Reason`] for each context, and gives an [`Estimate`] for the hints that a plan delivers.
//! Nothing here knows an IR, a file or a terminal.
//!
//! ```
//! use heapsplit_decide::{Options, Reason, decide};
//! use heapsplit_profile::{AllocType, FallSums, Frame, Measures, ProfileBuilder};
//!
//! // One fall: 90 MB of sessions go, and a catalogue of 10 MB keeps all their pages resident.
//! let (mut sessions, mut catalogue) = (FallSums::default(), FallSums::default());
//! (sessions.at_peaks, sessions.gone) = (90_000_000, 90_000_000);
//! (catalogue.at_peaks, catalogue.at_troughs) = (10_000_000, 10_000_000);
//! catalogue.pinned = 90_000_000;
//!
//! let mut builder = ProfileBuilder::new();
//! let main = builder.function("main");
//! let [first, second] = [1, 2].map(|line| builder.frame(Frame::new(main, line, 0)));
//! builder.add(&[first], &Measures::new(900_000, 90_000_000).falls(sessions).watched_run(1));
//! builder.add(&[second], &Measures::new(100_000, 10_000_000).falls(catalogue));
//! let profile = builder.finish();
//!
//! let decision = decide(&profile, &Options::new());
//! assert_eq!(decision.types(), [AllocType::MidLived, AllocType::NotCold]);
//! assert_eq!(decision.choices()[0].reason, Reason::Falls);
//! let trough = decision.estimate(&profile, &decision.types()).unwrap().trough.unwrap();
//! assert!(trough.resident.saving() > 0.8);
//! ```

mod choice;
mod decision;
mod estimate;
mod heaps;
mod model;
mod options;
mod rule;

pub use choice::{Choice, Reason};
pub use decision::{Decision, decide};
pub use estimate::{Change, Estimate, NoGain, Trough};
pub use options::{Heaps, Options};
