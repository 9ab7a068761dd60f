//! The HTML report of the `rescore` commands.

use talweg_metrics::{Edit, Metric, TooLong, align};
use talweg_report::format::count;
use talweg_report::{Chart, Example, Marks, Report, Series, Summarize, Verdict};

use crate::evaluation::{figure, points};
use crate::features::Model;
use crate::job::Marking;
use crate::list::RECOMBINED;
use crate::{Evaluation, Judged, NbestList, WORD_COUNT, choose};

/// Enough to see what kind of change is made, in a page that still opens quickly.
const MOST_EXAMPLES: usize = 300;

pub(crate) fn of_rescoring(
    list: &NbestList,
    marked: Option<(&Marking, &Evaluation)>,
    models: &[Model],
    weights: &[f64],
) -> Result<Report, TooLong> {
    let mut report = Report::new("N-best rescoring");
    let (hypotheses, sentences) = (count(list.hypotheses().count()), count(list.sentences.len()));
    let sizes = format!("{hypotheses} hypotheses for {sentences} sentences");
    let figures = marked.map(|(_, evaluation)| evaluation.summary().rows).unwrap_or_default();
    report.facts(&[vec![("list", format!("{}: {sizes}", list.name))], figures].concat());
    let choices = choose(list, weights);
    let changed = count(choices.iter().filter(|&&choice| choice > 0).count());
    report.answer(
        format!("{changed} changed"),
        format!(
            "Rescoring has chosen another hypothesis for so many of the {sentences} sentences."
        ),
    );
    if let Some((_, &Evaluation { metric, first_pass, rescored, comparison, .. })) = marked {
        let verdict = match comparison.p_value {
            _ if rescored == first_pass => "Nothing is gained",
            ..0.05 => "The gain is more than chance would explain",
            _ => "No gain is shown beyond chance",
        };
        let sentence = format!(
            "That is after rescoring, where the first pass had {}. {verdict}.",
            figure(metric, first_pass)
        );
        report.answer(figure(metric, rescored), sentence);
        report.text(
            "The oracle is the best choice that the list allows. The interval and p come from a paired bootstrap; a p \
             below 0.05 means that the gain is unlikely to be chance. On the list that the weights were tuned on, the \
             gain is overstated.",
        );
    }

    let mut meanings = vec![
        (WORD_COUNT.into(), "word count".into()),
        (RECOMBINED.into(), "1 if it joins the changes of two others".into()),
    ];
    for model in models {
        let with_path = |(name, meaning)| (name, format!("{meaning}, by {}", model.path.display()));
        meanings.extend(model.features().into_iter().map(with_path));
    }
    let row = |(name, weight): (&str, &f64)| {
        let meaning = meanings.iter().find(|meaning| meaning.0 == name);
        let label = meaning.map_or(name.into(), |meaning| format!("{name}: {}", meaning.1));
        vec![label, format!("{weight:.4}")]
    };
    let rows = list.feature_names().zip(weights).map(row);
    report.heading("Weights").table(&["feature", "weight"], rows);
    if let Some((marking, _)) = marked {
        add_curves(&mut report, list, &marking.judged, (models, weights));
    }
    add_changes(&mut report, list, marked.map(|marked| marked.0), &choices)?;
    Ok(report)
}

fn add_curves(
    report: &mut Report,
    list: &NbestList,
    judged: &Judged,
    (models, weights): (&[Model], &[f64]),
) {
    let metric = judged.metric;
    let y_label = if metric == Metric::Wer { "WER (%)" } else { "BLEU" };
    let sweep = |name: String| {
        let feature = list.feature_names().position(|own| own == name);
        let feature = feature.filter(|&feature| weights[feature] != 0.0)?;
        let point = |factor: f64| {
            let mut weights = weights.to_vec();
            weights[feature] *= factor;
            (factor, points(metric, metric.value(&judged.total(&choose(list, &weights)))))
        };
        Some(Series::new(name, (0..=40).map(|step| point(f64::from(step) / 20.0))))
    };
    let names =
        models.iter().map(|model| model.features().swap_remove(0).0).chain([WORD_COUNT.into()]);
    let series: Vec<_> = names.filter_map(sweep).collect();
    if !series.is_empty() {
        let names: Vec<_> = series.iter().map(|series| series.name.as_str()).collect();
        report
            .text(format!("The result as one weight ({}) goes from nothing to twice its value. A flat curve is a feature that matters little.", names.join(", ")))
            .chart(Chart { marks: Marks::Lines, x_label: "times the tuned weight".into(), y_label: y_label.into(), series });
    }

    let longest = list.sentences.values().map(Vec::len).max().unwrap_or(1);
    let depths = (1..longest).step_by(longest.div_ceil(20)).chain([longest]);
    let oracle = |depth: usize| {
        let best = judged.oracle(vec![0; list.sentences.len()], depth);
        (depth as f64, points(metric, metric.value(&best)))
    };
    report
        .heading("Depth of the list")
        .text("The oracle among the first hypotheses. If it is still improving at the end, a longer list has more to offer.")
        .chart(Chart { marks: Marks::Lines, x_label: "hypotheses".into(), y_label: y_label.into(), series: vec![Series::new("oracle", depths.map(oracle))] });
}

fn add_changes(
    report: &mut Report,
    list: &NbestList,
    marking: Option<&Marking>,
    choices: &[usize],
) -> Result<(), TooLong> {
    let total = marking.map(|marking| marking.judged.total(choices)).unwrap_or_default();
    // By what undoing this one change would do to the whole.
    let verdict = |sentence: usize| {
        let Some(Marking { judged: Judged { metric, tallies }, .. }) = marking else {
            return Verdict::Neither;
        };
        let undone = total - tallies[sentence][choices[sentence]] + tallies[sentence][0];
        match metric.loss(&total).total_cmp(&metric.loss(&undone)) {
            std::cmp::Ordering::Less => Verdict::Better,
            std::cmp::Ordering::Equal => Verdict::Neither,
            std::cmp::Ordering::Greater => Verdict::Worse,
        }
    };
    let changed: Vec<_> = (0..choices.len()).filter(|&sentence| choices[sentence] > 0).collect();
    let with =
        |wanted| count(changed.iter().filter(|&&sentence| verdict(sentence) == wanted).count());
    let mut summary = format!("{} sentences changed", count(changed.len()));
    if marking.is_some() {
        let [better, worse, neither] =
            [Verdict::Better, Verdict::Worse, Verdict::Neither].map(with);
        summary +=
            &format!(": {better} for the better, {worse} for the worse, and {neither} neither");
    }
    if changed.len() > MOST_EXAMPLES {
        summary += &format!(". These are the first {MOST_EXAMPLES}");
    }
    let example = |&sentence: &usize| {
        let (id, hypotheses) =
            list.sentences.get_index(sentence).expect("there is a choice for each sentence");
        let [old, new] = [0, choices[sentence]]
            .map(|choice| hypotheses[choice].text.split_whitespace().collect::<Vec<_>>());
        let steps = align(&old, &new)?;
        let words = |words: Vec<(&str, Edit)>| {
            let words = words.into_iter().filter(|word| !word.0.is_empty());
            words.map(|(word, edit)| (word.into(), edit != Edit::Match)).collect()
        };
        let mut versions = vec![
            ("first pass", words(steps.iter().map(|step| (step.reference, step.edit)).collect())),
            ("rescored", words(steps.iter().map(|step| (step.hypothesis, step.edit)).collect())),
        ];
        versions.extend(marking.map(|marking| {
            ("reference", vec![(marking.references.0[0][sentence].clone(), false)])
        }));
        let outcome = match verdict(sentence) {
            Verdict::Better => ", better",
            Verdict::Worse => ", worse",
            Verdict::Neither => "",
        };
        let title = format!("Sentence {id}: hypothesis {}{outcome}", choices[sentence] + 1);
        Ok(Example { title, verdict: verdict(sentence), versions })
    };
    let examples = changed.iter().take(MOST_EXAMPLES).map(example).collect::<Result<_, _>>()?;
    report
        .heading("Changed sentences")
        .text(format!("{summary}. The words that differ are marked."))
        .examples(examples);
    Ok(())
}
