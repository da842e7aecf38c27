//! The share of the time against the share of the tests, slowest first.

use std::time::Duration;

use tiers_core::util::text::{count, join};

use super::{svg, tiling::Area};
use crate::commands::report::sections::percent;

const POINTS: usize = 200;

pub fn draw(mut costs: Vec<Duration>) -> String {
    costs.sort_by(|a, b| b.cmp(a));
    let mut sums = vec![Duration::ZERO];
    costs
        .iter()
        .for_each(|cost| sums.push(sums[sums.len() - 1] + *cost));
    let share_of_first = |tests: usize| sums[tests].div_duration_f64(sums[costs.len()]);
    // The curve bends near its start, so most points go there.
    let point = |step: usize| {
        let tests = (step * step * costs.len()).div_ceil(POINTS * POINTS);
        format!(
            "{:.1},{:.1}",
            x(tests as f64 / costs.len() as f64),
            y(share_of_first(tests))
        )
    };
    let grid = [0.0, 0.25, 0.5, 0.75, 1.0].map(grid_line).concat();
    let shapes = format!(
        r#"{grid}<polyline class="curve" points="{}"/>"#,
        join((0..=POINTS).map(point), " ")
    );
    let (about, slowest) = (
        "Share of the time against share of the tests",
        costs.len().div_ceil(20),
    );
    format!(
        "{}<p>{about}, slowest first. The slowest {} take {}.</p>",
        svg(Area::new(484.0, 215.0), about, &shapes),
        count(slowest, "test"),
        percent(share_of_first(slowest)),
    )
}

fn x(share: f64) -> f64 {
    42.0 + 420.0 * share
}

fn y(share: f64) -> f64 {
    190.0 - 180.0 * share
}

fn grid_line(share: f64) -> String {
    let (across, up, text) = (x(share), y(share), format!("{:.0}%", share * 100.0));
    [
        format!(r#"<line class="grid" x1="42" x2="462" y1="{up}" y2="{up}"/>"#),
        format!(
            r#"<text class="faint" x="36" y="{}" text-anchor="end">{text}</text>"#,
            up + 4.0
        ),
        format!(r#"<text class="faint" x="{across}" y="207" text-anchor="middle">{text}</text>"#),
    ]
    .concat()
}
