use super::*;

/// Inputs that once showed a fault, as a change to the seed that holds the first text.
const FOUND: [(&str, &str); 0] = [];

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

#[test]
fn damaged_files_are_refused_or_give_a_sound_result() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(4));
    let (harness, mut accepted) = (Harness::new(folder.path()), 0);
    assert!(harness.accepts(SEEDS[0]));
    for seed in SEEDS.iter().cycle().take(330) {
        let mut chars: Vec<char> = seed.chars().collect();
        let at = rng.usize(seed.find('\n').unwrap() + 1..chars.len());
        let end = chars.len().min(at + [0, 1, 9, 9_999][rng.usize(..4)]);
        chars.splice(at..end, INSERTS[rng.usize(..INSERTS.len())].chars());
        accepted += usize::from(harness.accepts(&String::from_iter(chars)));
    }
    assert!((50..280).contains(&accepted), "{accepted}");
}

#[test]
fn what_the_fuzzer_found_stays_fixed() {
    let folder = tempfile::tempdir().unwrap();
    for (sound, damaged) in FOUND {
        let seed = SEEDS.iter().find(|seed| seed.contains(sound)).unwrap();
        Harness::new(folder.path()).accepts(&seed.replacen(sound, damaged, 1));
    }
}
