//! The one training loop, with its optimisers, checkpoints, warnings and endings. Internal to talweg:
//! any release may change this API.
//!
//! Every `train` command starts a [`Run`], which checks and claims its files, and ends with that
//! run's [`Trained`]. In between, [`train`] steps a [`Learner`]. The language model is its own
//! learner. Any network on the graph is one through a [`Trainer`], and a [`TrainingPlan`] takes all the
//! networks of a model through the loop in turn.

mod checks;
mod cuts;
mod error;
mod files;
pub mod folds;
mod optimizer;
mod options;
mod plan;
mod run;
mod schedule;
mod soap;
mod timetable;
mod trainer;
mod training_loop;

pub use checks::check_all_move;
pub use cuts::Cuts;
pub use error::{TrainError, Warning};
pub use files::{Checkpoint, checkpoint_path};
pub use optimizer::{DenseOptimizer, Optimizer, update_sparse_rows};
pub use options::{RunOptions, check_time_for_a_step, parse_time, saving_time};
pub use plan::{Stage, TrainingPlan};
pub use run::{Run, Trained};
pub use schedule::{Limits, RunState};
pub use soap::{Soap, SoapStep};
pub use trainer::{Schedule, Task, TaskState, Trainer};
pub use training_loop::{Batch, Ending, Learner, Outcome, Step, train};
