//! Probes for people.

use talweg_report::format::{count, percent};
use talweg_report::{Report, Table};

use super::{FieldProbe, LayerProbe};
use crate::charts::map;

impl FieldProbe {
    /// A sentence on the data, and on what a guess achieves.
    pub fn sizes(&self) -> String {
        let [train, test] = [self.train_utterances, self.test_utterances].map(count);
        let chance = percent(self.chance);
        format!(
            "{train} utterances to train on and {test} to test on. A guess is right {chance} of the time."
        )
    }

    /// A row for each layer.
    pub fn table(&self) -> Table {
        let row = |one: &LayerProbe| {
            let [dev, test] = [one.dev_accuracy, one.accuracy].map(percent);
            vec![one.layer.clone(), count(one.dimensions), dev, test]
        };
        let columns = ["layer", "units", "dev accuracy", "test accuracy"];
        Table::new(&columns, self.layers.iter().map(row))
    }
}

pub(super) fn page(rows: &[(&str, String)], probes: &[FieldProbe]) -> Report {
    let mut report = Report::new("Error rate prediction: what the layers know");
    let first = probes.first().and_then(|probe| {
        Some((probe, probe.layers.iter().min_by(|a, b| b.dev_accuracy.total_cmp(&a.dev_accuracy))?))
    });
    if let Some((FieldProbe { field, chance, .. }, LayerProbe { layer, accuracy, .. })) = first {
        let sentence = format!(
            "Layer {layer} tells an utterance's {field} this often, and a guess does {} of the time.",
            percent(*chance)
        );
        report.answer(format!("{} right", percent(*accuracy)), sentence);
    }
    report.facts(rows).text(
        "Layers named A read the transcript, B the audio and F the explicit features, and C joins them. \
         Pictures are for the best layer and the top one. In them, utterances that the layer finds alike lie close together.",
    );
    for probe in probes {
        probe.table().add_to(report.heading(&probe.field).text(probe.sizes()));
        for one in probe.layers.iter().filter(|layer| !layer.map.is_empty()) {
            let (heading, confusion) =
                (format!("{} in layer {}", probe.field, one.layer), &one.confusion);
            report.heading(heading).chart(map(&confusion.classes, &one.map));
            report.matrix("true ↓ predicted →", &confusion.classes, &confusion.counts);
        }
    }
    report
}
