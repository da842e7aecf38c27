//! A model of nextest's scheduler, for predicting wall times.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    time::Duration,
};

use crate::{TestSet, inventory::Inventory, plan::priority::Priorities};

/// What nextest's config says about how one test is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestRequirements {
    /// `usize::MAX` takes every worker.
    pub threads: usize,
    /// An index into [`SchedulingRules::group_limits`].
    pub group: Option<usize>,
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

#[derive(Clone, Debug, Default)]
pub struct SchedulingRules {
    /// One for each test of the inventory.
    pub tests: Vec<TestRequirements>,
    pub group_limits: Vec<usize>,
}

/// The tests of an inventory, with all that decides how long a run of them takes.
pub struct ScheduleModel<'a> {
    pub costs: &'a [Duration],
    pub demands: SchedulingRules,
    priorities: Vec<i8>,
}

impl<'a> ScheduleModel<'a> {
    pub fn new(
        inventory: &Inventory<'_>,
        costs: &'a [Duration],
        demands: SchedulingRules,
        ours: &Priorities,
    ) -> Self {
        let priority = |(test, demand): (usize, &TestRequirements)| {
            demand
                .priority
                .unwrap_or_else(|| ours.of(&inventory.id(test).name))
        };
        Self {
            costs,
            priorities: demands.tests.iter().enumerate().map(priority).collect(),
            demands,
        }
    }

    fn threads(&self, test: usize, workers: usize) -> usize {
        self.demands.tests[test].threads.clamp(1, workers)
    }

    /// Worker time: a test that takes two threads counts twice.
    pub fn load(&self, test: usize, workers: usize) -> Duration {
        self.costs[test] * self.threads(test, workers) as u32
    }

    /// The wall time of running `tests` on `workers` threads.
    pub fn wall_time(&self, tests: impl IntoIterator<Item = usize>, workers: usize) -> Duration {
        let mut order: Vec<usize> = tests.into_iter().collect();
        order.sort_unstable_by_key(|&test| (Reverse(self.priorities[test]), test));
        let groups = self.demands.group_limits.iter().map(|&limit| Group {
            limit: limit.max(1),
            used: 0,
            waiting: VecDeque::new(),
        });
        let mut run = Run {
            model: self,
            workers: workers.max(1),
            used: 0,
            groups: groups.collect(),
            running: BinaryHeap::new(),
            now: Duration::ZERO,
        };
        for test in order {
            // A test that needs more threads than are free holds up the queue; a full group does
            // not.
            while !run.has_threads_for(test) {
                run.finish_one();
            }
            match self.demands.tests[test].group {
                Some(group) if !run.has_room_in_group(test, group) => {
                    run.groups[group].waiting.push_back(test)
                }
                _ => run.start(test),
            }
        }
        while !run.running.is_empty() {
            run.finish_one();
        }
        run.now
    }

    /// No plan for `shards` machines of `workers` threads can finish sooner than this.
    pub fn lower_bound(&self, tests: &TestSet, shards: usize, workers: usize) -> Duration {
        let total: Duration = tests.ones().map(|test| self.load(test, workers)).sum();
        (total / (shards * workers) as u32).max(self.longest(tests))
    }

    /// The number of shards at which the longest test becomes the bound.
    pub fn useful_shards(&self, tests: &TestSet, workers: usize) -> usize {
        let total: Duration = tests.ones().map(|test| self.load(test, workers)).sum();
        total
            .as_micros()
            .div_ceil((self.longest(tests).as_micros() * workers as u128).max(1))
            .max(1) as usize
    }

    pub fn longest(&self, tests: &TestSet) -> Duration {
        tests
            .ones()
            .map(|test| self.costs[test])
            .max()
            .unwrap_or_default()
    }
}

struct Group {
    limit: usize,
    used: usize,
    waiting: VecDeque<usize>,
}

struct Run<'a> {
    model: &'a ScheduleModel<'a>,
    workers: usize,
    used: usize,
    groups: Vec<Group>,
    running: BinaryHeap<Reverse<(Duration, usize)>>,
    now: Duration,
}

impl Run<'_> {
    fn has_threads_for(&self, test: usize) -> bool {
        self.used + self.model.threads(test, self.workers) <= self.workers
    }

    fn weight_in(&self, test: usize, group: usize) -> usize {
        self.model
            .threads(test, self.workers)
            .min(self.groups[group].limit)
    }

    fn has_room_in_group(&self, test: usize, group: usize) -> bool {
        self.groups[group].used + self.weight_in(test, group) <= self.groups[group].limit
    }

    fn start(&mut self, test: usize) {
        self.used += self.model.threads(test, self.workers);
        if let Some(group) = self.model.demands.tests[test].group {
            self.groups[group].used += self.weight_in(test, group);
        }
        self.running
            .push(Reverse((self.now + self.model.costs[test], test)));
    }

    fn finish_one(&mut self) {
        let Some(Reverse((end, test))) = self.running.pop() else {
            return;
        };
        self.now = end;
        self.used -= self.model.threads(test, self.workers);
        if let Some(group) = self.model.demands.tests[test].group {
            self.groups[group].used -= self.weight_in(test, group);
        }
        for group in 0..self.groups.len() {
            while let Some(&next) = self.groups[group].waiting.front()
                && self.has_threads_for(next)
                && self.has_room_in_group(next, group)
            {
                self.groups[group].waiting.pop_front();
                self.start(next);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wall(tests: &[(u64, TestRequirements)], workers: usize) -> u64 {
        let costs: Vec<_> = tests
            .iter()
            .map(|(seconds, _)| Duration::from_secs(*seconds))
            .collect();
        let demands = SchedulingRules {
            tests: tests.iter().map(|(_, demand)| *demand).collect(),
            group_limits: vec![1, 2],
        };
        let priorities = demands
            .tests
            .iter()
            .map(|demand| demand.priority.unwrap_or(0))
            .collect();
        ScheduleModel {
            costs: &costs,
            demands,
            priorities,
        }
        .wall_time(0..tests.len(), workers)
        .as_secs()
    }

    #[test]
    fn order_threads_and_groups_all_count() {
        let plain = TestRequirements::default();
        assert_eq!(wall(&[(1, plain), (1, plain), (2, plain)], 2), 3);
        assert_eq!(
            wall(
                &[
                    (1, plain),
                    (1, plain),
                    (
                        2,
                        TestRequirements {
                            priority: Some(1),
                            ..plain
                        }
                    )
                ],
                2
            ),
            2
        );
        assert_eq!(
            wall(
                &[
                    (1, plain),
                    (
                        2,
                        TestRequirements {
                            threads: usize::MAX,
                            ..plain
                        }
                    ),
                    (1, plain)
                ],
                4
            ),
            4
        );
        let serial = TestRequirements {
            group: Some(0),
            ..plain
        };
        assert_eq!(wall(&[(3, serial), (3, serial), (6, plain)], 4), 6);
        assert_eq!(wall(&[(3, serial), (3, serial), (3, serial)], 4), 9);
        let wide = |threads| TestRequirements {
            group: Some(1),
            threads,
            ..plain
        };
        assert_eq!(
            [1, 2, 3].map(|threads| wall(&[(3, wide(threads)), (3, wide(threads))], 8)),
            [3, 6, 6]
        );
    }

    #[test]
    fn the_bound_is_the_average_load_or_the_longest_test() {
        let costs = [4, 3, 3, 2].map(Duration::from_secs);
        let demands = SchedulingRules {
            tests: vec![TestRequirements::default(); 4],
            ..SchedulingRules::default()
        };
        let (model, all) = (
            ScheduleModel {
                costs: &costs,
                demands,
                priorities: vec![0; 4],
            },
            TestSet::from_iter(0..4),
        );
        assert_eq!(
            [(1, 2), (2, 1), (3, 2)]
                .map(|(shards, workers)| model.lower_bound(&all, shards, workers).as_secs()),
            [6, 6, 4]
        );
        assert_eq!(
            [1, 2, 8].map(|workers| model.useful_shards(&all, workers)),
            [3, 2, 1]
        );
    }

    #[test]
    fn a_test_loads_each_thread_that_it_takes() {
        let tests = [3, usize::MAX]
            .map(|threads| TestRequirements {
                threads,
                ..TestRequirements::default()
            })
            .into();
        let (costs, demands) = (
            [Duration::from_secs(2); 2],
            SchedulingRules {
                tests,
                ..SchedulingRules::default()
            },
        );
        let model = ScheduleModel {
            costs: &costs,
            demands,
            priorities: vec![0; 2],
        };
        assert_eq!([0, 1].map(|test| model.load(test, 4).as_secs()), [6, 8]);
    }
}
