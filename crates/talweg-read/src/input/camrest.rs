//! The Cambridge restaurant dialogues: a JSON array below some lines of comment.

use indexmap::IndexMap;
use serde::Deserialize;
use talweg_text::{LineFault, Record};

/// Where a dialogue's answers come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Slots {
    /// What the user was told to ask for
    #[default]
    Goal,
    /// What the user said last
    State,
}

const QUESTIONS: [(&str, &str); 3] = [
    ("food", "What is the food?"),
    ("area", "What is the area?"),
    ("pricerange", "What is the price range?"),
];

#[derive(Deserialize)]
struct Turn {
    usr: User,
    sys: System,
}

#[derive(Deserialize)]
struct User {
    transcript: String,
    slu: Vec<Act>,
}

#[derive(Deserialize)]
struct Act {
    act: String,
    slots: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct System {
    sent: String,
}

#[derive(Deserialize)]
struct Goal {
    constraints: Vec<(String, String)>,
}

pub(super) fn comments(start: &str) -> impl Iterator<Item = &str> {
    start.lines().take_while(|line| line.starts_with('#') || line.trim().is_empty())
}

pub(super) fn is_its_start(start: &str) -> bool {
    start.starts_with('#') && start.contains("\"dial\"")
}

/// A record for each slot of a dialogue. Any other record stays as it is.
pub(super) fn questions(record: Record, slots: Slots) -> Result<Vec<Record>, LineFault> {
    if record.names().all(|name| name != "dial") {
        return Ok(vec![record]);
    }
    let turns: Vec<Turn> = record.get(&["dial"], "a list of CamRest turns")?;
    let values: IndexMap<_, _> = match slots {
        Slots::Goal => {
            record.get::<Goal>(&["goal"], "a CamRest goal")?.constraints.into_iter().collect()
        }
        Slots::State => (turns.iter().flat_map(|turn| &turn.usr.slu))
            .filter(|act| act.act == "inform")
            .flat_map(|act| act.slots.clone())
            .collect(),
    };
    let doc = format!("camrest-{}", record.label(&["dialogue_id"])?);
    let document: Vec<_> =
        turns.iter().flat_map(|turn| [&turn.usr.transcript, &turn.sys.sent]).collect();
    let ask = |(slot, value): (&String, &String)| {
        let (_, question) = QUESTIONS.iter().find(|own| own.0 == slot)?;
        let asked = Record::at(record.line).with("id", &format!("{doc}-{slot}")).with("doc", &doc);
        Some(asked.with("document", &document).with("question", question).with("answer", value))
    };
    Ok(values.iter().filter_map(ask).collect())
}
