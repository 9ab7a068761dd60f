use statrs::function::erf::erfc;

/// The two-sided p-value of Wilcoxon's signed-rank test on paired `differences`.
///
/// Zeros are dropped, ties share their ranks, and the distribution is taken to be normal, which
/// holds from about 20 pairs.
pub fn wilcoxon(differences: impl IntoIterator<Item = f64>) -> f64 {
    let mut differences: Vec<_> =
        differences.into_iter().filter(|&difference| difference != 0.0).collect();
    differences.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
    let (mut below, mut signed_sum, mut variance) = (0.0, 0.0, 0.0);
    for tied in differences.chunk_by(|a, b| a.abs() == b.abs()) {
        let rank = below + (tied.len() as f64 + 1.0) / 2.0;
        signed_sum += rank * tied.iter().map(|difference| difference.signum()).sum::<f64>();
        variance += rank * rank * tied.len() as f64;
        below += tied.len() as f64;
    }
    if variance > 0.0 { erfc(signed_sum.abs() / (2.0 * variance).sqrt()) } else { 1.0 }
}
