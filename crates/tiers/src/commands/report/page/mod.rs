//! Writes the page of `report --html`: three charts, and then the report's sections.
//!
//! The page is one file, with inline SVG and no script. The charts group cheap tests, so it stays
//! small however many tests there are. The classes that give shapes their colors are in
//! `style.css`.
//!
//! Lengths in the charts are in the units of each SVG's view box, which the browser scales to fit.
//! As always in SVG, y grows downwards.

mod budgets;
mod curve;
mod tiling;
mod treemap;

use tiling::Area;

use super::{figures::Figures, inputs::Inputs};
use crate::output::{Document, escape};

const TITLE: &str = "Where the test time goes";

/// The width of each of the two charts that stand side by side, below the treemap.
const HALF_PAGE_WIDTH: f64 = 484.0;

/// The whole page. It has no charts if nothing has been timed.
pub fn html(inputs: &Inputs<'_>, figures: &Figures, document: &Document) -> String {
    let charts = if figures.suite.seconds.is_zero() {
        String::new()
    } else {
        charts(inputs, figures)
    };
    format!(
        r#"<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{TITLE}</title>
<style>
{}</style>
<h1>{TITLE}</h1>
{charts}{}</html>
"#,
        include_str!("style.css"),
        document.to_html(),
    )
}

fn charts(inputs: &Inputs<'_>, figures: &Figures) -> String {
    let inventory = &inputs.inventory;
    let built_test_costs = inventory
        .built_tests()
        .ones()
        .map(|test| inputs.test_costs[test])
        .collect();
    format!(
        r#"<p>Area is time; each frame is a test binary.
<span class="key loop"></span>in tier {}<span class="key rest"></span>left out of it</p>
{}
<div class="pair"><div><h2>Cumulative cost</h2>{}</div>
<div><h2>Tiers against their budgets</h2>{}</div></div>
"#,
        escape(&inventory.definitions.edit_loop_tier().name),
        treemap::draw(inventory, &inputs.breakdown()),
        curve::draw(built_test_costs),
        budgets::draw(&figures.tiers),
    )
}

/// A chart of the size of `area`. `description` is for screen readers, and is not escaped.
fn svg(area: Area, description: &str, shapes: &str) -> String {
    let Area { width, height, .. } = area;
    format!(
        r#"<svg viewBox="0 0 {width} {height}" role="img" aria-label="{description}">{shapes}</svg>"#
    )
}

fn rectangle(area: Area, class: &str, tooltip: &str) -> String {
    let geometry = format!(
        r#"x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}""#,
        area.x, area.y, area.width, area.height
    );
    format!(
        "<rect class=\"{class}\" {geometry}><title>{}</title></rect>\n",
        escape(tooltip)
    )
}
