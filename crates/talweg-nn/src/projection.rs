//! A picture of vectors in two dimensions, by t-SNE (van der Maaten and Hinton 2008).

use rand::RngExt;

use crate::random::generator;

/// More would crowd the picture, and the time grows with their square.
pub const MOST_POINTS: usize = 800;
const LEAST_POINTS: usize = 12;

/// A point for each row, or none if there are too few to show anything.
pub fn project(rows: &[Vec<f32>]) -> Vec<[f32; 2]> {
    if rows.len() < LEAST_POINTS {
        return Vec::new();
    }
    let random = &mut generator(0, &[]);
    let start: Vec<f32> = (0..2 * rows.len()).map(|_| random.random_range(-1e-4..1e-4)).collect();
    let distance =
        |a: &Vec<f32>, b: &Vec<f32>| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    let usual =
        rows.windows(2).map(|pair| distance(&pair[0], &pair[1])).sum::<f32>() / rows.len() as f32;
    let mut map = bhtsne::tSNE::<f32, Vec<f32>, 2>::new(rows);
    let perplexity = (rows.len() / 4).min(30) as f32;
    map.perplexity(perplexity).learning_rate(50.0).epochs(600).initial_embedding(start);
    map.exact(|a, b| distance(a, b) / usual.max(1e-12)).embedding().as_chunks().0.to_vec()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clusters_stay_apart() {
        let random = &mut generator(2, &[]);
        let row = |index: usize| {
            let centre = |axis: usize| f32::from(axis == index % 3) * 900.0;
            (0..10).map(|axis| centre(axis) + random.random_range(0.0..100.0)).collect()
        };
        let points = project(&(0..60).map(row).collect::<Vec<_>>());
        for (index, [x, y]) in points.iter().enumerate() {
            let distance = |other: &usize| (points[*other][0] - x).hypot(points[*other][1] - y);
            let others = (0..60).filter(|&other| other != index);
            let nearest = others.min_by(|a, b| distance(a).total_cmp(&distance(b)));
            assert_eq!(nearest.unwrap() % 3, index % 3);
        }
        assert_eq!(project(&vec![vec![1.0]; LEAST_POINTS]).len(), LEAST_POINTS);
    }
}
