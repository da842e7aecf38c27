//! Draws test time as area: a frame for each binary, and in it a tile for each test.
//!
//! A tile's color says whether the edit loop's tier runs its test. Binaries and tests that would be
//! too small to see are grouped, which also bounds the size of the page.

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
use crate::{commands::report::sections::percent, output::escape};

const CHART_WIDTH: f64 = 1000.0;
const CHART_HEIGHT: f64 = 420.0;

/// The binaries that each take less of the suite's time than this share one frame.
const MIN_FRAME_SHARE: f64 = 0.01;
/// The tests of a frame that each take less of the suite's time than this share two tiles: one for
/// those in the edit loop, and one for the rest.
const MIN_TILE_SHARE: f64 = 0.002;

/// An estimate of the width of one character of a label.
const CHAR_WIDTH: f64 = 8.0;
const LINE_HEIGHT: f64 = 15.0;
/// How far a label starts from the left edge of its tile.
const LABEL_INDENT: f64 = 5.0;
/// How much of a tile's width is kept free of text, on both sides together.
const HORIZONTAL_PADDING: f64 = 8.0;
/// How much of a tile's height is kept free below the last baseline.
const BOTTOM_PADDING: f64 = 4.0;
/// A tile that is too narrow for this many characters gets no label.
const MIN_LABEL_CHARS: usize = 5;
/// The attribute that makes a line of a label bold.
const BOLD: &str = " font-weight=\"700\"";

/// One binary, or all the small ones.
struct Frame {
    cost: Share,
    /// Costliest first.
    tiles: Vec<Tile>,
}

/// One test, or a group of cheap ones.
struct Tile {
    cost: Share,
    label: String,
    in_edit_loop: bool,
}

pub fn draw(inventory: &Inventory<'_>, breakdown: &CostBreakdown<'_>) -> String {
    let grouper = Grouper {
        inventory,
        breakdown,
        edit_loop_tests: inventory.members(inventory.definitions.edit_loop_tier()),
    };
    let frames = grouper.frames();

    let chart = Area::new(CHART_WIDTH, CHART_HEIGHT);
    let weights: Vec<f64> = frames.iter().map(|frame| frame.cost.share).collect();
    let mut shapes = String::new();
    for (frame, area) in frames.iter().zip(divide(chart, &weights)) {
        shapes += &draw_frame(frame, area);
    }
    svg(chart, "Test time by binary and test", &shapes)
}

/// Sorts the tests that are built on this platform into frames and tiles.
struct Grouper<'a> {
    inventory: &'a Inventory<'a>,
    breakdown: &'a CostBreakdown<'a>,
    edit_loop_tests: TestSet,
}

impl Grouper<'_> {
    /// The frames that take any time, costliest first.
    fn frames(&self) -> Vec<Frame> {
        let built = self.inventory.built_tests();
        let mut frames = Vec::new();
        let mut small_binaries = 0;
        let mut tests_of_small_binaries = Vec::new();
        for (target, range) in &self.inventory.binaries {
            let tests: Vec<usize> = range.clone().filter(|&test| built.contains(test)).collect();
            if self.share_of_suite(&tests) >= MIN_FRAME_SHARE {
                frames.push(self.frame(target.id.to_string(), &tests));
            } else {
                small_binaries += 1;
                tests_of_small_binaries.extend(tests);
            }
        }
        frames.push(self.frame(
            count(small_binaries, "small binary"),
            &tests_of_small_binaries,
        ));

        frames.retain(|frame| frame.cost.share > 0.0);
        frames.sort_by_key(|frame| Reverse(frame.cost.seconds));
        frames
    }

    fn frame(&self, name: String, tests: &[usize]) -> Frame {
        Frame {
            cost: self.breakdown.share_of(name, tests.iter().copied()),
            tiles: self.tiles(tests),
        }
    }

    /// The tiles that take any time, costliest first.
    fn tiles(&self, tests: &[usize]) -> Vec<Tile> {
        let mut tiles = Vec::new();
        let mut cheap_tests = Vec::new();
        for &test in tests {
            if self.share_of_suite(&[test]) >= MIN_TILE_SHARE {
                tiles.push(self.tile_of_test(test));
            } else {
                cheap_tests.push(test);
            }
        }
        for in_edit_loop in [true, false] {
            tiles.push(self.tile_of_cheap_tests(&cheap_tests, in_edit_loop));
        }

        tiles.retain(|tile| tile.cost.share > 0.0);
        tiles.sort_by_key(|tile| Reverse(tile.cost.seconds));
        tiles
    }

    fn tile_of_test(&self, test: usize) -> Tile {
        let id = self.inventory.id(test);
        Tile {
            cost: self.breakdown.share_of(id, [test]),
            label: id.function_name().to_owned(),
            in_edit_loop: self.edit_loop_tests.contains(test),
        }
    }

    /// One tile for those of `cheap_tests` that are in the edit loop, or for those that are not.
    fn tile_of_cheap_tests(&self, cheap_tests: &[usize], in_edit_loop: bool) -> Tile {
        let tests = cheap_tests
            .iter()
            .copied()
            .filter(|&test| self.edit_loop_tests.contains(test) == in_edit_loop);
        let label = count(tests.clone().count(), "cheap test");
        Tile {
            cost: self.breakdown.share_of(&label, tests),
            label,
            in_edit_loop,
        }
    }

    fn share_of_suite(&self, tests: &[usize]) -> f64 {
        self.breakdown.share_of("", tests.iter().copied()).share
    }
}

fn draw_frame(frame: &Frame, frame_area: Area) -> String {
    let weights: Vec<f64> = frame.tiles.iter().map(|tile| tile.cost.share).collect();
    // The first tile is the largest, and its label starts with the frame's name. Of a binary id
    // such as `engine::api`, that is only the last part.
    let mut heading = frame.cost.name.rsplit("::").next();

    let mut rectangles = String::new();
    let mut labels = String::new();
    for (tile, area) in frame.tiles.iter().zip(divide(frame_area, &weights)) {
        rectangles += &draw_tile(tile, area, &frame.cost.name);
        labels += &draw_label(tile, area, heading.take());
    }
    // SVG paints in order, so the labels come last.
    rectangles + &rectangle(frame_area, "frame", "") + &labels
}

fn draw_tile(tile: &Tile, area: Area, frame_name: &str) -> String {
    let class = if tile.in_edit_loop {
        "tile loop"
    } else {
        "tile rest"
    };
    let tooltip = format!(
        "{}: {}, {} ({frame_name})",
        tile.cost.name,
        format_time(tile.cost.seconds),
        percent(tile.cost.share)
    );
    rectangle(area, class, &tooltip)
}

/// Writes `heading`, the tile's label and its time on a line each, as far as they fit in `area`.
fn draw_label(tile: &Tile, area: Area, heading: Option<&str>) -> String {
    let max_chars = ((area.width - HORIZONTAL_PADDING) / CHAR_WIDTH) as usize;
    let max_lines = ((area.height - BOTTOM_PADDING) / LINE_HEIGHT) as usize;
    if max_chars < MIN_LABEL_CHARS {
        return String::new();
    }

    let time = format_time(tile.cost.seconds);
    let mut lines = Vec::new();
    if let Some(heading) = heading {
        lines.push((heading, BOLD));
    }
    lines.push((&tile.label, ""));
    lines.push((&time, ""));

    let mut label = String::new();
    for (index, (text, attributes)) in lines.into_iter().take(max_lines).enumerate() {
        let x = area.x + LABEL_INDENT;
        let baseline = area.y + LINE_HEIGHT * (index + 1) as f64;
        let text = escape(&shortened(text, max_chars));
        label += &format!("<text x=\"{x:.1}\" y=\"{baseline:.1}\"{attributes}>{text}</text>\n");
    }
    label
}

/// `text` in at most `max_chars` characters, of which the last is `…` if it had to be cut.
fn shortened(text: &str, max_chars: usize) -> String {
    if text.chars().count() <= max_chars {
        return text.to_owned();
    }
    text.chars().take(max_chars - 1).chain(['…']).collect()
}
