//! Draws a row for each tier: a caption, a bar for its time, and a line across the bar's track at
//! its budget.

use std::time::Duration;

use tiers_core::util::text::format_time;

use super::{HALF_PAGE_WIDTH, rectangle, svg, tiling::Area};
use crate::{commands::report::figures::TierFigures, output::escape};

/// The width of the longest time or budget. It leaves room for a budget's line at the far end.
const MAX_BAR_WIDTH: f64 = 480.0;
/// The chart spans at least this time, so that its scale is finite even if every time is zero.
const MIN_SPAN_SECONDS: f64 = 0.001;

const ROW_HEIGHT: f64 = 52.0;
/// How far the baseline of the caption is below the top of its row.
const CAPTION_BASELINE: f64 = 13.0;
/// How far the bar is below the top of its row.
const BAR_TOP: f64 = 20.0;
const BAR_HEIGHT: f64 = 22.0;
/// How far a budget's line reaches above and below the bar.
const BUDGET_OVERHANG: f64 = 3.0;

pub fn draw(tiers: &[TierFigures]) -> String {
    let mut span_seconds = MIN_SPAN_SECONDS;
    for tier in tiers {
        let budget = tier.budget_seconds.unwrap_or_default();
        span_seconds = span_seconds.max(wall_seconds(tier)).max(budget);
    }
    let width_per_second = MAX_BAR_WIDTH / span_seconds;

    let mut rows = String::new();
    for (index, tier) in tiers.iter().enumerate() {
        rows += &draw_row(tier, ROW_HEIGHT * index as f64, width_per_second);
    }
    let area = Area::new(HALF_PAGE_WIDTH, ROW_HEIGHT * tiers.len() as f64);
    svg(area, "Each tier's time and budget", &rows)
}

fn draw_row(tier: &TierFigures, row_top: f64, width_per_second: f64) -> String {
    let bar = Area {
        x: 0.0,
        y: row_top + BAR_TOP,
        width: width_per_second * wall_seconds(tier),
        height: BAR_HEIGHT,
    };
    let class = if is_over_budget(tier) { "over" } else { "loop" };
    let mut shapes = rectangle(bar, class, "");

    if let Some(budget) = tier.budget_seconds {
        let x = width_per_second * budget;
        let top = bar.y - BUDGET_OVERHANG;
        let bottom = bar.y + bar.height + BUDGET_OVERHANG;
        shapes +=
            &format!(r#"<line class="budget" x1="{x:.1}" x2="{x:.1}" y1="{top}" y2="{bottom}"/>"#);
    }
    format!(
        "<text y=\"{}\">{}</text>{shapes}\n",
        row_top + CAPTION_BASELINE,
        escape(&caption(tier))
    )
}

/// A text such as `fast: 12s (projected), within its budget of 30s`.
fn caption(tier: &TierFigures) -> String {
    let mut caption = format!(
        "{}: {}",
        tier.serial.name,
        format_seconds(wall_seconds(tier))
    );
    if tier.measured_seconds.is_none() {
        caption += " (projected)";
    }
    if let Some(budget) = tier.budget_seconds {
        let verdict = if is_over_budget(tier) {
            "over"
        } else {
            "within"
        };
        caption += &format!(", {verdict} its budget of {}", format_seconds(budget));
    }
    caption
}

/// The tier's measured time, or else its projected one.
fn wall_seconds(tier: &TierFigures) -> f64 {
    tier.measured_seconds
        .unwrap_or(tier.projected.as_secs_f64())
}

fn is_over_budget(tier: &TierFigures) -> bool {
    tier.budget_seconds
        .is_some_and(|budget| wall_seconds(tier) > budget)
}

fn format_seconds(seconds: f64) -> String {
    format_time(Duration::from_secs_f64(seconds))
}
