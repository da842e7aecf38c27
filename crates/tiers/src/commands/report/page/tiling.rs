//! Divides a rectangle into nearly square parts.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn new(width: f64, height: f64) -> Self {
        Self {
            x: 0.0,
            y: 0.0,
            width,
            height,
        }
    }
}

/// One part for each of `weights`, which are positive and largest first.
pub fn divide(area: Area, weights: impl Iterator<Item = f64>) -> Vec<Area> {
    let weights: Vec<f64> = weights.collect();
    if weights.len() <= 1 {
        return vec![area; weights.len()];
    }
    // Halve the weight, and cut across the longer side.
    let total: f64 = weights.iter().sum();
    let share_of = |count: usize| weights[..count].iter().sum::<f64>() / total;
    let cut = (1..weights.len())
        .min_by(|&a, &b| {
            (share_of(a) - 0.5)
                .abs()
                .total_cmp(&(share_of(b) - 0.5).abs())
        })
        .unwrap_or(1);
    let (first, second) = if area.width >= area.height {
        let width = area.width * share_of(cut);
        (
            Area { width, ..area },
            Area {
                x: area.x + width,
                width: area.width - width,
                ..area
            },
        )
    } else {
        let height = area.height * share_of(cut);
        (
            Area { height, ..area },
            Area {
                y: area.y + height,
                height: area.height - height,
                ..area
            },
        )
    };
    [
        divide(first, weights[..cut].iter().copied()),
        divide(second, weights[cut..].iter().copied()),
    ]
    .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fill_the_area_in_proportion() {
        let parts = divide(Area::new(4.0, 3.0), [2.0, 1.0, 1.0].into_iter());
        let corners: Vec<_> = parts
            .iter()
            .map(|part| [part.x, part.y, part.width, part.height])
            .collect();
        assert_eq!(
            corners,
            [
                [0.0, 0.0, 2.0, 3.0],
                [2.0, 0.0, 2.0, 1.5],
                [2.0, 1.5, 2.0, 1.5]
            ]
        );
    }
}
