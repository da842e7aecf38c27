//! A bar for each tier, with a line at its budget.

use std::time::Duration;

use tiers_core::util::text::format_time;

use super::{rectangle, svg, tiling::Area};
use crate::{commands::report::figures::TierFigures, output::escape};

const ROW_HEIGHT: f64 = 52.0;

pub fn draw(tiers: &[TierFigures]) -> String {
    let reach = |tier: &TierFigures| took(tier).max(tier.budget_seconds.unwrap_or_default());
    let scale = 480.0 / tiers.iter().map(reach).fold(0.001, f64::max);
    let bars = tiers
        .iter()
        .enumerate()
        .map(|(at, tier)| bar(tier, ROW_HEIGHT * at as f64, scale));
    let area = Area::new(484.0, ROW_HEIGHT * tiers.len() as f64);
    svg(
        area,
        "Each tier's time and budget",
        &bars.collect::<String>(),
    )
}

fn took(tier: &TierFigures) -> f64 {
    tier.measured_seconds
        .unwrap_or(tier.projected.as_secs_f64())
}

fn bar(tier: &TierFigures, top: f64, scale: f64) -> String {
    let shown = |seconds| format_time(Duration::from_secs_f64(seconds));
    let basis = if tier.measured_seconds.is_none() {
        " (projected)"
    } else {
        ""
    };
    let mut words = format!("{}: {}{basis}", tier.serial.name, shown(took(tier)));
    let is_over = tier
        .budget_seconds
        .is_some_and(|budget| took(tier) > budget);
    let area = Area {
        y: top + 20.0,
        ..Area::new(scale * took(tier), 22.0)
    };
    let mut shapes = rectangle(area, if is_over { "over" } else { "loop" }, "");
    if let Some(budget) = tier.budget_seconds {
        let (x, from, to) = (scale * budget, top + 17.0, top + 45.0);
        words += &format!(
            ", {} its budget of {}",
            if is_over { "over" } else { "within" },
            shown(budget)
        );
        shapes +=
            &format!(r#"<line class="budget" x1="{x:.1}" x2="{x:.1}" y1="{from}" y2="{to}"/>"#);
    }
    format!(
        "<text y=\"{}\">{}</text>{shapes}\n",
        top + 13.0,
        escape(&words)
    )
}
