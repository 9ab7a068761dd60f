//! How well two lists of numbers agree. Each gives `None` if either list is constant.

pub fn pearson(a: &[f64], b: &[f64]) -> Option<f64> {
    let covariance = |a: &[f64], b: &[f64]| {
        let [mean_a, mean_b] =
            [a, b].map(|values| values.iter().sum::<f64>() / values.len() as f64);
        a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>()
    };
    let varies = |values: &[f64]| values.iter().any(|&value| value != values[0]);
    (varies(a) && varies(b))
        .then(|| covariance(a, b) / (covariance(a, a) * covariance(b, b)).sqrt())
}

/// Pearson's correlation of the ranks. Values that tie share their mean rank.
pub fn spearman(a: &[f64], b: &[f64]) -> Option<f64> {
    let ranks = |values: &[f64]| {
        let mut sorted = values.to_vec();
        sorted.sort_by(f64::total_cmp);
        let rank = |value: &f64| {
            sorted.partition_point(|own| own < value) + sorted.partition_point(|own| own <= value)
        };
        values.iter().map(|value| rank(value) as f64).collect::<Vec<_>>()
    };
    pearson(&ranks(a), &ranks(b))
}

/// Tau-b, which allows for ties, by counting the swaps of a merge sort (Knight 1966).
pub fn kendall(a: &[f64], b: &[f64]) -> Option<f64> {
    // Adding zero turns -0 into 0, which sorting would tell apart.
    let mut pairs: Vec<_> = a.iter().zip(b).map(|(a, b)| (a + 0.0, b + 0.0)).collect();
    pairs.sort_by(|x, y| x.0.total_cmp(&y.0).then(x.1.total_cmp(&y.1)));
    let pairs_among = |count: usize| count as f64 * (count as f64 - 1.0) / 2.0;
    let tied_in_a: f64 = pairs.chunk_by(|x, y| x.0 == y.0).map(|run| pairs_among(run.len())).sum();
    let tied_in_both: f64 = pairs.chunk_by(|x, y| x == y).map(|run| pairs_among(run.len())).sum();
    let mut b: Vec<_> = pairs.iter().map(|pair| pair.1).collect();
    let discordant = sort_counting_swaps(&mut b) as f64;
    let tied_in_b: f64 = b.chunk_by(|x, y| x == y).map(|run| pairs_among(run.len())).sum();
    let all = pairs_among(b.len());
    let scale = ((all - tied_in_a) * (all - tied_in_b)).sqrt();
    (scale > 0.0).then(|| (all - tied_in_a - tied_in_b + tied_in_both - 2.0 * discordant) / scale)
}

fn sort_counting_swaps(values: &mut [f64]) -> usize {
    if values.len() < 2 {
        return 0;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    let within = sort_counting_swaps(left) + sort_counting_swaps(right);
    let between: usize =
        left.iter().map(|value| right.partition_point(|other| other < value)).sum();
    values.sort_by(f64::total_cmp);
    within + between
}
