//! The HTML page: inline SVG, no script. Cheap tests are grouped, so it stays small at any size.

mod budgets;
mod curve;
mod tiling;
mod treemap;

use tiling::Area;

use super::{figures::Figures, inputs::Inputs};
use crate::output::{Document, escape};

const TITLE: &str = "Where the test time goes";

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
    format!(
        r#"<p>Area is time; each frame is a test binary.
<span class="key loop"></span>in tier {}<span class="key rest"></span>left out of it</p>
{}
<div class="pair"><div><h2>Cumulative cost</h2>{}</div>
<div><h2>Tiers against their budgets</h2>{}</div></div>
"#,
        escape(&inputs.project.config.definitions.edit_loop_tier().name),
        treemap::draw(inputs),
        curve::draw(
            inputs
                .inventory
                .built_tests()
                .ones()
                .map(|test| inputs.per_test[test])
                .collect()
        ),
        budgets::draw(&figures.tiers),
    )
}

fn svg(Area { width, height, .. }: Area, about: &str, shapes: &str) -> String {
    format!(r#"<svg viewBox="0 0 {width} {height}" role="img" aria-label="{about}">{shapes}</svg>"#)
}

fn rectangle(
    Area {
        x,
        y,
        width,
        height,
    }: Area,
    class: &str,
    tip: &str,
) -> String {
    let place = format!(r#"x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}""#);
    format!(
        "<rect class=\"{class}\" {place}><title>{}</title></rect>\n",
        escape(tip)
    )
}
