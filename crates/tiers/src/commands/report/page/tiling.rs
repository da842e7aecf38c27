//! Divides a rectangle into nearly square parts, for the treemap.

/// A rectangle, by its top left corner and its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    /// A rectangle at the origin.
    pub fn new(width: f64, height: f64) -> Self {
        Self {
            x: 0.0,
            y: 0.0,
            width,
            height,
        }
    }

    /// Cuts across the longer side. The left or upper part comes first, and gets `share` of the
    /// area.
    fn split(self, share: f64) -> (Self, Self) {
        let mut first = self;
        let mut second = self;
        if self.width >= self.height {
            first.width *= share;
            second.x += first.width;
            second.width -= first.width;
        } else {
            first.height *= share;
            second.y += first.height;
            second.height -= first.height;
        }
        (first, second)
    }
}

/// Divides `area` into one part for each of `weights`, which are positive and largest first.
///
/// The weights are split into two runs whose sums are as even as possible. The area is cut in that
/// proportion, and each side is divided in the same way. For example, the weights 2, 1, 1 cut an
/// area of 4 by 3 into two halves of 2 by 3, and then the right half into two parts of 2 by 1.5.
pub fn divide(area: Area, weights: &[f64]) -> Vec<Area> {
    if weights.len() <= 1 {
        return vec![area; weights.len()];
    }
    let cut = most_even_cut(weights);
    let (first_area, second_area) = area.split(share_of_first(weights, cut));

    let mut parts = divide(first_area, &weights[..cut]);
    parts.extend(divide(second_area, &weights[cut..]));
    parts
}

/// How many of `weights` come closest to half of their sum. That leaves at least one on each side.
fn most_even_cut(weights: &[f64]) -> usize {
    let mut best_cut = 1;
    let mut best_distance = f64::INFINITY;
    for cut in 1..weights.len() {
        let distance_from_half = (share_of_first(weights, cut) - 0.5).abs();
        if distance_from_half < best_distance {
            best_cut = cut;
            best_distance = distance_from_half;
        }
    }
    best_cut
}

/// The share of the whole weight that the first `count` of `weights` have.
fn share_of_first(weights: &[f64], count: usize) -> f64 {
    weights[..count].iter().sum::<f64>() / weights.iter().sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fill_the_area_in_proportion() {
        let parts = divide(Area::new(4.0, 3.0), &[2.0, 1.0, 1.0]);

        let left = Area::new(2.0, 3.0);
        let top_right = Area {
            x: 2.0,
            ..Area::new(2.0, 1.5)
        };
        let bottom_right = Area {
            y: 1.5,
            ..top_right
        };
        assert_eq!(parts, [left, top_right, bottom_right]);
    }
}
