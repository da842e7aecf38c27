use super::*;

const INSERTS: [&str; 14] = [
    "",
    "0",
    "-",
    "99999999999999999999",
    "\n<<<<<<<\n",
    "é",
    "\"",
    "'",
    "${{",
    "\r",
    "(",
    "[",
    "::",
    "\n",
];

/// `text` with one stretch replaced, from the character `start` on.
fn damaged(rng: &mut fastrand::Rng, text: &str, start: usize) -> String {
    let mut chars: Vec<char> = text.chars().collect();
    let at = rng.usize(start..chars.len());
    let end = chars.len().min(at + [0, 1, 9, 9_999][rng.usize(..4)]);
    chars.splice(at..end, INSERTS[rng.usize(..INSERTS.len())].chars());
    String::from_iter(chars)
}

#[test]
fn damaged_files_are_refused_or_give_a_sound_result() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(4));
    let (harness, mut accepted) = (Harness::new(folder.path()), 0);
    assert!(harness.accepts(SEEDS[0]));
    for seed in SEEDS.iter().cycle().take(220) {
        let input = damaged(&mut rng, seed, seed.find('\n').unwrap() + 1);
        accepted += usize::from(harness.accepts(&input));
    }
    assert!((40..180).contains(&accepted), "{accepted}");
}

#[test]
fn damaged_texts_are_refused_or_give_a_sound_result() {
    let mut rng = fastrand::Rng::with_seed(5);
    let seeds = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/fuzz/text-seeds"));
    let mut seeds = Vec::from_iter(seeds.unwrap().map(|entry| entry.unwrap().path()));
    seeds.sort();
    assert!(seeds.len() >= 9);
    for seed in seeds
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
    {
        check_text(&seed);
        (0..60).for_each(|_| check_text(&damaged(&mut rng, &seed, 1)));
    }
}
