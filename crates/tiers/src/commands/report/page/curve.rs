//! Draws the cumulative cost: the share of the time against the share of the tests, slowest first.
//!
//! The point (10%, 80%) means that the slowest tenth of the tests takes 80% of the time.

use std::time::Duration;

use itertools::Itertools;
use tiers_core::util::text::count;

use super::{HALF_PAGE_WIDTH, svg, tiling::Area};
use crate::commands::report::sections::percent;

const DESCRIPTION: &str = "Share of the time against share of the tests";

const CHART_HEIGHT: f64 = 215.0;

// The plot is the part of the chart that is inside the labels of the axes.
const PLOT_LEFT: f64 = 42.0;
const PLOT_WIDTH: f64 = 420.0;
const PLOT_RIGHT: f64 = PLOT_LEFT + PLOT_WIDTH;
const PLOT_BOTTOM: f64 = 190.0;
const PLOT_HEIGHT: f64 = 180.0;

/// The shares that get a label on both axes, and a horizontal grid line.
const TICKS: [f64; 5] = [0.0, 0.25, 0.5, 0.75, 1.0];
/// Where the labels of the vertical axis end.
const Y_LABEL_RIGHT: f64 = 36.0;
/// How far the baseline of such a label is below its grid line, so that it looks centered on it.
const Y_LABEL_DROP: f64 = 4.0;
/// The baseline of the labels of the horizontal axis.
const X_LABEL_BASELINE: f64 = 207.0;

/// How many straight segments make up the curve.
const SEGMENTS: usize = 200;
/// The caption is about the slowest test in every so many, which is the slowest 5%.
const CAPTION_ONE_IN: usize = 20;

/// The chart and its caption. `costs` holds the cost of each test, and their sum is not zero.
pub fn draw(costs: Vec<Duration>) -> String {
    let cumulative = CumulativeCost::new(costs);
    let grid: String = TICKS.into_iter().map(draw_tick).collect();
    let points = (0..=SEGMENTS)
        .map(|step| point(&cumulative, step))
        .join(" ");
    let shapes = format!(r#"{grid}<polyline class="curve" points="{points}"/>"#);

    let slowest_tests = cumulative.test_count().div_ceil(CAPTION_ONE_IN);
    format!(
        "{}<p>{DESCRIPTION}, slowest first. The share of the slowest {} is {}.</p>",
        svg(
            Area::new(HALF_PAGE_WIDTH, CHART_HEIGHT),
            DESCRIPTION,
            &shapes
        ),
        count(slowest_tests, "test"),
        percent(cumulative.share_of_slowest(slowest_tests)),
    )
}

struct CumulativeCost {
    /// `sums[n]` is the summed cost of the `n` slowest tests.
    sums: Vec<Duration>,
}

impl CumulativeCost {
    fn new(mut costs: Vec<Duration>) -> Self {
        costs.sort_by(|a, b| b.cmp(a));
        let mut sum = Duration::ZERO;
        let mut sums = vec![sum];
        for cost in costs {
            sum += cost;
            sums.push(sum);
        }
        Self { sums }
    }

    fn test_count(&self) -> usize {
        self.sums.len() - 1
    }

    /// The share of the whole time that so many of the slowest `tests` take.
    fn share_of_slowest(&self, tests: usize) -> f64 {
        self.sums[tests].div_duration_f64(self.sums[self.test_count()])
    }
}

/// The point of the curve after `step` of its segments, as `X,Y`.
///
/// The curve bends near its start, so most points go there: the number of tests grows with the
/// square of `step`. Half of the points are thus within the first quarter of the tests.
fn point(cumulative: &CumulativeCost, step: usize) -> String {
    let all_tests = cumulative.test_count();
    let tests = (step * step * all_tests).div_ceil(SEGMENTS * SEGMENTS);
    let x = x_of(tests as f64 / all_tests as f64);
    let y = y_of(cumulative.share_of_slowest(tests));
    format!("{x:.1},{y:.1}")
}

/// The grid line at `share`, and its label on each axis.
fn draw_tick(share: f64) -> String {
    let x = x_of(share);
    let y = y_of(share);
    let label = format!("{:.0}%", share * 100.0);

    let grid_line =
        format!(r#"<line class="grid" x1="{PLOT_LEFT}" x2="{PLOT_RIGHT}" y1="{y}" y2="{y}"/>"#);
    let y_label = format!(
        r#"<text class="faint" x="{Y_LABEL_RIGHT}" y="{}" text-anchor="end">{label}</text>"#,
        y + Y_LABEL_DROP
    );
    let x_label = format!(
        r#"<text class="faint" x="{x}" y="{X_LABEL_BASELINE}" text-anchor="middle">{label}</text>"#
    );
    grid_line + &y_label + &x_label
}

fn x_of(share_of_tests: f64) -> f64 {
    PLOT_LEFT + PLOT_WIDTH * share_of_tests
}

fn y_of(share_of_time: f64) -> f64 {
    PLOT_BOTTOM - PLOT_HEIGHT * share_of_time
}
