//! The HTML page: inline SVG, no script. Cheap tests are grouped, so it stays small at any size.

use std::time::Duration;

use tiers_core::{
    report::{Scales, Share},
    text::{count, time},
};

use super::{
    figures::{Figures, Sources, TierFigures},
    prose::percent,
    treemap::{Area, divide},
};
use crate::output::{Document, document::escape};

/// Whatever takes less of the whole than this is grouped with its like.
const SMALLEST_TILE: f64 = 0.002;
const CURVE_POINTS: usize = 200;
const LETTER_WIDTH: f64 = 8.0;

pub fn page(sources: &Sources<'_>, figures: &Figures, document: &Document) -> String {
    let loop_tier = escape(&sources.loop_tier().name);
    let charts = if figures.suite.seconds.is_zero() {
        String::new()
    } else {
        format!(
            "<p>Area is time; each frame is a test binary.<span class=\"key loop\"></span>in tier {loop_tier}<span class=\"key rest\"></span>left out of it</p>\n{}\n\
             <div class=\"pair\"><div><h2>Cumulative cost</h2>{}</div>\n<div><h2>Tiers against their budgets</h2>{}</div></div>\n",
            treemap(sources),
            curve(sources),
            budgets(&figures.tiers),
        )
    };
    format!(
        "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>Where the test time goes</title>\n<style>\n{}</style>\n<h1>Where the test time goes</h1>\n{charts}{}</html>\n",
        include_str!("page.css"),
        document.to_html(),
    )
}

struct Tile {
    share: Share,
    label: String,
    class: &'static str,
}

fn treemap(sources: &Sources<'_>) -> String {
    let inventory = sources.inventory;
    let (scales, built, in_loop) = (
        Scales::new(inventory, sources.per_test),
        inventory.built(),
        inventory.tier(sources.loop_tier()),
    );
    let tiles_of = |tests: Vec<usize>| {
        let class = |test: usize| if in_loop.contains(test) { "loop" } else { "rest" };
        let (costly, cheap): (Vec<usize>, Vec<usize>) =
            tests.into_iter().partition(|&test| scales.weigh("", [test]).share >= SMALLEST_TILE);
        let own = costly.into_iter().map(|test| Tile {
            share: scales.weigh(inventory.id(test), [test]),
            label: inventory.id(test).leaf().to_owned(),
            class: class(test),
        });
        let grouped = ["loop", "rest"].map(|wanted| {
            let share =
                scales.weigh("", cheap.iter().copied().filter(|&test| class(test) == wanted));
            let label = count(share.tests, "cheap test");
            Tile { share: Share { name: label.clone(), ..share }, label, class: wanted }
        });
        let mut tiles: Vec<Tile> =
            own.chain(grouped).filter(|tile| tile.share.share > 0.0).collect();
        tiles.sort_by_key(|tile| std::cmp::Reverse(tile.share.seconds));
        tiles
    };
    let binaries = inventory.binaries.iter().map(|(target, tests)| {
        (
            target.id.to_string(),
            tests.clone().filter(|&test| built.contains(test)).collect::<Vec<_>>(),
        )
    });
    let (mut frames, small): (Vec<_>, Vec<_>) = binaries.partition(|(_, tests)| {
        scales.weigh("", tests.iter().copied()).share >= 5.0 * SMALLEST_TILE
    });
    frames.push((
        count(small.len(), "small binary"),
        small.into_iter().flat_map(|(_, tests)| tests).collect(),
    ));
    let mut frames: Vec<(Share, Vec<Tile>)> = frames
        .into_iter()
        .map(|(name, tests)| (scales.weigh(name, tests.iter().copied()), tiles_of(tests)))
        .filter(|(share, _)| share.share > 0.0)
        .collect();
    frames.sort_by_key(|(share, _)| std::cmp::Reverse(share.seconds));

    let mut svg = String::new();
    for ((frame, tiles), area) in frames
        .iter()
        .zip(divide(Area::new(1000.0, 420.0), frames.iter().map(|(share, _)| share.share)))
    {
        let mut labels = String::new();
        for (at, (tile, own)) in
            tiles.iter().zip(divide(area, tiles.iter().map(|tile| tile.share.share))).enumerate()
        {
            let tip = format!(
                "{}: {}, {} ({})",
                tile.share.name,
                time(tile.share.seconds),
                percent(tile.share.share),
                frame.name
            );
            svg += &rectangle(own, &format!("tile {}", tile.class), &tip);
            let heading =
                (at == 0).then(|| frame.name.rsplit("::").next().unwrap_or_default().to_owned());
            labels += &label(own, heading, [tile.label.clone(), time(tile.share.seconds)]);
        }
        svg += &(rectangle(area, "frame", "") + &labels);
    }
    format!(
        "<svg viewBox=\"0 0 1000 420\" role=\"img\" aria-label=\"Test time by binary and test\">\n{svg}</svg>"
    )
}

fn rectangle(Area { x, y, width, height }: Area, class: &str, tip: &str) -> String {
    format!(
        "<rect class=\"{class}\" x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\"><title>{}</title></rect>\n",
        escape(tip)
    )
}

/// As many of the lines as fit, each cut to the area's width.
fn label(area: Area, heading: Option<String>, lines: [String; 2]) -> String {
    let room = ((area.width - 8.0) / LETTER_WIDTH) as usize;
    let lines = heading
        .map(|text| (text, " font-weight=\"700\""))
        .into_iter()
        .chain(lines.map(|text| (text, "")));
    let line = |(at, (text, style)): (usize, (String, &str))| {
        let cut: String = if text.chars().count() > room {
            text.chars().take(room - 1).chain(['…']).collect()
        } else {
            text
        };
        format!(
            "<text x=\"{:.1}\" y=\"{:.1}\"{style}>{}</text>\n",
            area.x + 5.0,
            area.y + 15.0 * (at + 1) as f64,
            escape(&cut)
        )
    };
    lines
        .take(if room < 5 { 0 } else { ((area.height - 4.0) / 15.0) as usize })
        .enumerate()
        .map(line)
        .collect()
}

fn curve(sources: &Sources<'_>) -> String {
    let mut costs: Vec<Duration> =
        sources.inventory.built().ones().map(|test| sources.per_test[test]).collect();
    costs.sort_by(|a, b| b.cmp(a));
    let sums: Vec<f64> =
        std::iter::once(0.0)
            .chain(costs.iter().scan(0.0, |sum, cost| {
                Some(*sum + cost.as_secs_f64()).inspect(|next| *sum = *next)
            }))
            .collect();
    let share_of_first = |tests: usize| sums[tests] / sums[costs.len()];
    let (x, y) = (|share: f64| 42.0 + 420.0 * share, |share: f64| 190.0 - 180.0 * share);
    // The curve bends near its start, so most points go there.
    let point = |step: usize| {
        let tests =
            ((step as f64 / CURVE_POINTS as f64).powi(2) * costs.len() as f64).round() as usize;
        format!("{:.1},{:.1} ", x(tests as f64 / costs.len() as f64), y(share_of_first(tests)))
    };
    let mark = |share: f64| {
        let (across, up, text) = (x(share), y(share), format!("{:.0}%", share * 100.0));
        format!(
            "<line class=\"grid\" x1=\"42\" x2=\"462\" y1=\"{up}\" y2=\"{up}\"/><text class=\"faint\" x=\"36\" y=\"{}\" text-anchor=\"end\">{text}</text>\
             <text class=\"faint\" x=\"{across}\" y=\"207\" text-anchor=\"middle\">{text}</text>\n",
            up + 4.0
        )
    };
    let slowest = costs.len().div_ceil(20);
    format!(
        "<svg viewBox=\"0 0 484 215\" role=\"img\" aria-label=\"Share of the time against share of the tests\">{}<polyline class=\"curve\" points=\"{}\"/></svg>\
         <p>Share of the time against share of the tests, slowest first. The slowest {} take {}.</p>",
        [0.0, 0.25, 0.5, 0.75, 1.0].map(mark).concat(),
        (0..=CURVE_POINTS).map(point).collect::<String>(),
        count(slowest, "test"),
        percent(share_of_first(slowest)),
    )
}

fn budgets(tiers: &[TierFigures]) -> String {
    let took = |tier: &TierFigures| tier.measured_seconds.unwrap_or(tier.projected.as_secs_f64());
    let longest = tiers
        .iter()
        .map(|tier| took(tier).max(tier.budget_seconds.unwrap_or_default()))
        .fold(0.001, f64::max);
    let (length, shown) = (
        |seconds: f64| 480.0 * seconds / longest,
        |seconds| time(Duration::from_secs_f64(seconds)),
    );
    let bar = |(at, tier): (usize, &TierFigures)| {
        let top = 52.0 * at as f64;
        let mut words = format!(
            "{}: {}{}",
            tier.serial.name,
            shown(took(tier)),
            if tier.measured_seconds.is_none() { " (projected)" } else { "" }
        );
        let is_over = tier.budget_seconds.is_some_and(|budget| took(tier) > budget);
        words.extend(tier.budget_seconds.map(|budget| {
            format!(", {} its budget of {}", if is_over { "over" } else { "within" }, shown(budget))
        }));
        let budget = tier.budget_seconds.map(|budget| {
            format!(
                "<line class=\"budget\" x1=\"{0:.1}\" x2=\"{0:.1}\" y1=\"{1}\" y2=\"{2}\"/>",
                length(budget),
                top + 17.0,
                top + 45.0
            )
        });
        let area = Area { y: top + 20.0, ..Area::new(length(took(tier)), 22.0) };
        format!(
            "<text y=\"{}\">{}</text>{}{}\n",
            top + 13.0,
            escape(&words),
            rectangle(area, if is_over { "over" } else { "loop" }, ""),
            budget.unwrap_or_default()
        )
    };
    format!(
        "<svg viewBox=\"0 0 484 {}\" role=\"img\" aria-label=\"Each tier's time and budget\">{}</svg>",
        52 * tiers.len(),
        tiers.iter().enumerate().map(bar).collect::<String>()
    )
}
