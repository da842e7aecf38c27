//! Test time as area: a frame for each binary, and in it a tile for each test.

use std::cmp::Reverse;

use tiers_core::{
    TestSet,
    inventory::Inventory,
    report::breakdown::{CostBreakdown, Share},
    util::text::{count, format_time},
};

use super::{
    rectangle, svg,
    tiling::{Area, divide},
};
use crate::{
    commands::report::{inputs::Inputs, sections::percent},
    output::escape,
};

/// Whatever takes less of the whole than this is grouped with its like.
const SMALLEST_TILE: f64 = 0.002;
const SMALLEST_FRAME: f64 = 0.01;
const LETTER_WIDTH: f64 = 8.0;

struct Tile {
    share: Share,
    label: String,
    in_loop: bool,
}

struct Mapper<'a> {
    inventory: &'a Inventory<'a>,
    breakdown: CostBreakdown<'a>,
    in_loop: TestSet,
}

pub fn draw(
    &Inputs {
        inventory,
        per_test,
        ..
    }: &Inputs<'_>,
) -> String {
    let in_loop = inventory.members(inventory.definitions.edit_loop_tier());
    let frames = Mapper {
        inventory,
        breakdown: CostBreakdown::new(inventory, per_test),
        in_loop,
    }
    .frames();
    let whole = Area::new(1000.0, 420.0);
    let areas = divide(whole, frames.iter().map(|(share, _)| share.share));
    let shapes = frames
        .iter()
        .zip(areas)
        .map(|((share, tiles), area)| frame(&share.name, tiles, area));
    svg(
        whole,
        "Test time by binary and test",
        &shapes.collect::<String>(),
    )
}

impl Mapper<'_> {
    /// Costliest first.
    fn frames(&self) -> Vec<(Share, Vec<Tile>)> {
        let (built, mut groups, mut small) = (self.inventory.built_tests(), Vec::new(), Vec::new());
        for (target, tests) in &self.inventory.binaries {
            let tests: Vec<usize> = tests.clone().filter(|&test| built.contains(test)).collect();
            match self.breakdown.share_of("", tests.iter().copied()).share {
                SMALLEST_FRAME.. => groups.push((target.id.to_string(), tests)),
                _ => small.push(tests),
            }
        }
        groups.push((count(small.len(), "small binary"), small.concat()));
        let frame = |(name, tests): (String, Vec<usize>)| {
            (
                self.breakdown.share_of(name, tests.iter().copied()),
                self.tiles(tests),
            )
        };
        let mut frames: Vec<_> = groups.into_iter().map(frame).collect();
        frames.retain(|(share, _)| share.share > 0.0);
        frames.sort_by_key(|(share, _)| Reverse(share.seconds));
        frames
    }

    /// Costliest first.
    fn tiles(&self, tests: Vec<usize>) -> Vec<Tile> {
        let (costly, cheap): (Vec<usize>, Vec<usize>) = tests
            .into_iter()
            .partition(|&test| self.breakdown.share_of("", [test]).share >= SMALLEST_TILE);
        let own = costly.into_iter().map(|test| Tile {
            share: self.breakdown.share_of(self.inventory.id(test), [test]),
            label: self.inventory.id(test).function_name().to_owned(),
            in_loop: self.in_loop.contains(test),
        });
        let grouped = [true, false].map(|in_loop| {
            let tests = cheap
                .iter()
                .copied()
                .filter(|&test| self.in_loop.contains(test) == in_loop);
            let label = count(tests.clone().count(), "cheap test");
            Tile {
                share: self.breakdown.share_of(&label, tests),
                label,
                in_loop,
            }
        });
        let mut tiles: Vec<Tile> = own
            .chain(grouped)
            .filter(|own| own.share.share > 0.0)
            .collect();
        tiles.sort_by_key(|tile| Reverse(tile.share.seconds));
        tiles
    }
}

fn frame(name: &str, tiles: &[Tile], area: Area) -> String {
    let (mut shapes, mut labels) = (String::new(), String::new());
    let mut heading = name.rsplit("::").next().map(str::to_owned);
    for (tile, own) in tiles
        .iter()
        .zip(divide(area, tiles.iter().map(|tile| tile.share.share)))
    {
        let took = format_time(tile.share.seconds);
        let tip = format!(
            "{}: {took}, {} ({name})",
            tile.share.name,
            percent(tile.share.share)
        );
        shapes += &rectangle(
            own,
            if tile.in_loop {
                "tile loop"
            } else {
                "tile rest"
            },
            &tip,
        );
        labels += &label(own, heading.take(), [tile.label.clone(), took]);
    }
    shapes + &rectangle(area, "frame", "") + &labels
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
        .take(if room < 5 {
            0
        } else {
            ((area.height - 4.0) / 15.0) as usize
        })
        .enumerate()
        .map(line)
        .collect()
}
