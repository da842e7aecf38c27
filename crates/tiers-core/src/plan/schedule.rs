//! Models nextest's scheduler, to predict how long a run takes.
//!
//! The model plays a run through on a clock of its own, with each test taking exactly its cost:
//!
//! 1. The tests are queued by priority, highest first, and then in their listed order.
//! 2. The test at the head of the queue starts as soon as enough threads are free for it. Until
//!    then it holds up every test behind it.
//! 3. If its test group is full, it steps aside into the group's own queue and holds up nothing.
//!    Whenever a test ends, the tests in those queues get the first chance to start.
//!
//! For example, take two threads and the tests `a` (1 s), `b` (1 s) and `c` (2 s):
//!
//! ```text
//!            as listed    `c` has priority    `b` needs both threads
//! second     1  2  3      1  2                1  2  3  4
//! thread 1   a  c  c      c  c                a  b  c  c
//! thread 2   b            a  b                   b
//! ```
//!
//! The model does not know that tests slow each other down. A test is always given as its index in
//! the inventory, and `workers` is nextest's number of test threads.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    time::Duration,
};

use crate::{TestSet, inventory::Inventory, plan::priority::Priorities};

/// What nextest's config says about how one test is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestRequirements {
    /// Its `threads-required`. `usize::MAX` takes every worker.
    pub threads: usize,
    /// Its `test-group`, as an index into [`SchedulingRules::group_limits`].
    pub group: Option<usize>,
    /// The `priority` that the user has set, which wins over ours.
    pub priority: Option<i8>,
}

impl Default for TestRequirements {
    fn default() -> Self {
        Self {
            threads: 1,
            group: None,
            priority: None,
        }
    }
}

/// What nextest's config says about how all the tests are run.
#[derive(Clone, Debug, Default)]
pub struct SchedulingRules {
    /// One for each test of the inventory.
    pub tests: Vec<TestRequirements>,
    /// The `max-threads` of each test group.
    pub group_limits: Vec<usize>,
}

/// The tests of an inventory, with all that decides how long a run of them takes.
pub struct ScheduleModel<'a> {
    /// The time that each test takes.
    pub costs: &'a [Duration],
    rules: SchedulingRules,
    /// The priority of each test: the user's if there is one, and otherwise ours.
    priorities: Vec<i8>,
}

impl<'a> ScheduleModel<'a> {
    /// `start_order` has the priorities of the tests for which `rules` set none.
    pub fn new(
        inventory: &Inventory<'_>,
        costs: &'a [Duration],
        rules: SchedulingRules,
        start_order: &Priorities,
    ) -> Self {
        let mut priorities = Vec::with_capacity(rules.tests.len());
        for (test, requirements) in rules.tests.iter().enumerate() {
            priorities.push(match requirements.priority {
                Some(priority) => priority,
                None => start_order.of(&inventory.id(test).name),
            });
        }
        Self {
            costs,
            rules,
            priorities,
        }
    }

    /// The wall time of running `tests` on `workers` threads.
    pub fn wall_time(&self, tests: impl IntoIterator<Item = usize>, workers: usize) -> Duration {
        let mut queue: Vec<usize> = tests.into_iter().collect();
        queue.sort_unstable_by_key(|&test| (Reverse(self.priorities[test]), test));

        let mut simulation = Simulation::new(self, workers);
        for test in queue {
            simulation.submit(test);
        }
        simulation.finish_all()
    }

    /// The thread time that `test` uses up. A test that takes two threads counts twice.
    pub fn load(&self, test: usize, workers: usize) -> Duration {
        self.costs[test] * self.threads(test, workers) as u32
    }

    /// The sum of the [loads](Self::load) of `tests`.
    pub(super) fn total_load(
        &self,
        tests: impl IntoIterator<Item = usize>,
        workers: usize,
    ) -> Duration {
        tests.into_iter().map(|test| self.load(test, workers)).sum()
    }

    /// No plan for `shards` machines of `workers` threads can finish sooner than this. It is the
    /// load spread evenly over all their threads, or the longest test if that takes longer.
    pub fn lower_bound(&self, tests: &TestSet, shards: usize, workers: usize) -> Duration {
        let load_per_thread = self.total_load(tests.ones(), workers) / (shards * workers) as u32;
        load_per_thread.max(self.longest(tests))
    }

    /// The number of shards beyond which more are no use, because the longest test is the bound.
    ///
    /// For example, take 12 s of tests of which the longest takes 4 s. In that time, a shard with
    /// two workers gets through 8 s of them, so two shards are enough.
    pub fn useful_shards(&self, tests: &TestSet, workers: usize) -> usize {
        let total_load = self.total_load(tests.ones(), workers).as_micros();
        let load_per_shard = self.longest(tests).as_micros() * workers as u128;
        let shards = total_load.div_ceil(load_per_shard.max(1));
        shards.max(1) as usize
    }

    /// The cost of the longest of `tests`, or zero if there are none.
    pub fn longest(&self, tests: &TestSet) -> Duration {
        tests
            .ones()
            .map(|test| self.costs[test])
            .max()
            .unwrap_or_default()
    }

    /// The threads that `test` takes, which are never more than there are.
    fn threads(&self, test: usize, workers: usize) -> usize {
        self.rules.tests[test].threads.clamp(1, workers)
    }

    /// The test group of `test`, as an index into [`SchedulingRules::group_limits`].
    pub(super) fn group_of(&self, test: usize) -> Option<usize> {
        self.rules.tests[test].group
    }
}

/// A modelled run that is under way.
struct Simulation<'a> {
    model: &'a ScheduleModel<'a>,
    workers: usize,
    threads_in_use: usize,
    groups: Vec<TestGroup>,
    /// The running tests. The one that ends first is on top.
    running: BinaryHeap<Reverse<RunningTest>>,
    /// The time since the run began.
    now: Duration,
}

struct TestGroup {
    max_threads: usize,
    threads_in_use: usize,
    /// The tests whose turn came while the group was full.
    waiting: VecDeque<usize>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RunningTest {
    ends_at: Duration,
    test: usize,
}

impl<'a> Simulation<'a> {
    fn new(model: &'a ScheduleModel<'a>, workers: usize) -> Self {
        let groups = model.rules.group_limits.iter().map(|&limit| TestGroup {
            max_threads: limit.max(1),
            threads_in_use: 0,
            waiting: VecDeque::new(),
        });
        Self {
            model,
            workers: workers.max(1),
            threads_in_use: 0,
            groups: groups.collect(),
            running: BinaryHeap::new(),
            now: Duration::ZERO,
        }
    }

    /// Waits until there are threads for `test`. Then starts it, or leaves it to wait for its
    /// group.
    fn submit(&mut self, test: usize) {
        while !self.has_threads_for(test) {
            self.finish_next();
        }
        if let Some(group) = self.model.group_of(test)
            && !self.has_room_in_group(test, group)
        {
            self.groups[group].waiting.push_back(test);
        } else {
            self.start(test);
        }
    }

    /// Waits for every test that has been submitted, and returns the time of the whole run.
    fn finish_all(mut self) -> Duration {
        while !self.running.is_empty() {
            self.finish_next();
        }
        self.now
    }

    fn start(&mut self, test: usize) {
        self.threads_in_use += self.model.threads(test, self.workers);
        if let Some(group) = self.model.group_of(test) {
            self.groups[group].threads_in_use += self.threads_in_group(test, group);
        }
        let ends_at = self.now + self.model.costs[test];
        self.running.push(Reverse(RunningTest { ends_at, test }));
    }

    /// Moves the clock on to when the next test ends, and passes its threads on.
    fn finish_next(&mut self) {
        let Some(Reverse(RunningTest { ends_at, test })) = self.running.pop() else {
            return;
        };
        self.now = ends_at;
        self.threads_in_use -= self.model.threads(test, self.workers);
        if let Some(group) = self.model.group_of(test) {
            self.groups[group].threads_in_use -= self.threads_in_group(test, group);
        }
        self.start_waiting_tests();
    }

    fn start_waiting_tests(&mut self) {
        for group in 0..self.groups.len() {
            while let Some(&test) = self.groups[group].waiting.front()
                && self.has_threads_for(test)
                && self.has_room_in_group(test, group)
            {
                self.groups[group].waiting.pop_front();
                self.start(test);
            }
        }
    }

    fn has_threads_for(&self, test: usize) -> bool {
        self.threads_in_use + self.model.threads(test, self.workers) <= self.workers
    }

    fn has_room_in_group(&self, test: usize, group: usize) -> bool {
        let needed = self.threads_in_group(test, group);
        let group = &self.groups[group];
        group.threads_in_use + needed <= group.max_threads
    }

    /// What `test` counts for against the limit of its group. A test that needs more threads than
    /// the limit just fills the group, or it could never start.
    fn threads_in_group(&self, test: usize, group: usize) -> usize {
        let threads = self.model.threads(test, self.workers);
        threads.min(self.groups[group].max_threads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: TestRequirements = TestRequirements {
        threads: 1,
        group: None,
        priority: None,
    };
    const GROUP_OF_ONE: Option<usize> = Some(0);
    const GROUP_OF_TWO: Option<usize> = Some(1);

    fn with_threads(threads: usize) -> TestRequirements {
        TestRequirements { threads, ..PLAIN }
    }

    fn model<'a>(costs: &'a [Duration], tests: &[TestRequirements]) -> ScheduleModel<'a> {
        ScheduleModel {
            costs,
            rules: SchedulingRules {
                tests: tests.to_vec(),
                group_limits: vec![1, 2],
            },
            priorities: tests
                .iter()
                .map(|test| test.priority.unwrap_or(0))
                .collect(),
        }
    }

    /// The wall time of tests that are given by their seconds and their requirements.
    fn wall_seconds(tests: &[(u64, TestRequirements)], workers: usize) -> u64 {
        let (costs, requirements): (Vec<_>, Vec<_>) = tests
            .iter()
            .map(|&(seconds, requirements)| (Duration::from_secs(seconds), requirements))
            .unzip();
        let model = model(&costs, &requirements);
        model.wall_time(0..tests.len(), workers).as_secs()
    }

    #[test]
    fn order_threads_and_groups_all_count() {
        let first = TestRequirements {
            priority: Some(1),
            ..PLAIN
        };
        let alone = with_threads(usize::MAX);
        let serial = TestRequirements {
            group: GROUP_OF_ONE,
            ..PLAIN
        };
        // Each case has its tests, the number of workers, and the seconds that the run takes.
        let cases = [
            ("as listed", [(1, PLAIN), (1, PLAIN), (2, PLAIN)], 2, 3),
            ("by priority", [(1, PLAIN), (1, PLAIN), (2, first)], 2, 2),
            ("both threads", [(1, PLAIN), (1, alone), (2, PLAIN)], 2, 4),
            ("all threads", [(1, PLAIN), (2, alone), (1, PLAIN)], 4, 4),
            ("past a group", [(3, serial), (3, serial), (6, PLAIN)], 4, 6),
            ("in a group", [(3, serial), (3, serial), (3, serial)], 4, 9),
        ];
        for (case, tests, workers, seconds) in cases {
            assert_eq!(wall_seconds(&tests, workers), seconds, "{case}");
        }

        for (threads, seconds) in [(1, 3), (2, 6), (3, 6)] {
            let grouped = TestRequirements {
                group: GROUP_OF_TWO,
                ..with_threads(threads)
            };
            let actual = wall_seconds(&[(3, grouped); 2], 8);
            assert_eq!(actual, seconds, "{threads} threads in a group of two");
        }
    }

    #[test]
    fn the_bound_is_the_average_load_or_the_longest_test() {
        let costs = [4, 3, 3, 2].map(Duration::from_secs);
        let model = model(&costs, &[PLAIN; 4]);
        let all = TestSet::from_iter(0..4);

        for (shards, workers, seconds) in [(1, 2, 6), (2, 1, 6), (3, 2, 4)] {
            let bound = model.lower_bound(&all, shards, workers);
            assert_eq!(bound.as_secs(), seconds, "{shards} shards of {workers}");
        }
        for (workers, shards) in [(1, 3), (2, 2), (8, 1)] {
            assert_eq!(
                model.useful_shards(&all, workers),
                shards,
                "{workers} workers"
            );
        }
    }

    #[test]
    fn a_test_loads_each_thread_that_it_takes() {
        let costs = [Duration::from_secs(2); 2];
        let model = model(&costs, &[with_threads(3), with_threads(usize::MAX)]);
        assert_eq!(model.load(0, 4).as_secs(), 6);
        assert_eq!(model.load(1, 4).as_secs(), 8);
    }
}
