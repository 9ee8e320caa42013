//! Sets of values as the edges at which membership changes.

/// Values from one edge up to the next, in turn outside and inside the set.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Ranges<K> {
    /// Whether the values below the first edge are in the set.
    pub starts_inside: bool,
    /// In rising order, with no two the same.
    pub edges: Vec<K>,
}

impl<K: Ord + Clone> Ranges<K> {
    /// Takes edges that never fall. Two that are the same cancel.
    pub fn new(starts_inside: bool, rising: impl IntoIterator<Item = K>) -> Self {
        let mut edges: Vec<K> = Vec::new();
        for edge in rising {
            if edges.pop_if(|last| *last == edge).is_none() {
                edges.push(edge);
            }
        }
        Self { starts_inside, edges }
    }

    /// The set that has the values below `at`, those up to `after`, and the rest, as `outcomes` says.
    pub fn around((at, after): (K, K), [below, on, above]: [bool; 3]) -> Self {
        Self::new(below, [(below != on).then_some(at), (on != above).then_some(after)].into_iter().flatten())
    }

    /// The values that are in all of `sets`, or in any.
    pub fn combined(sets: &[&Self], in_all: bool) -> Self {
        let steps = sets.iter().flat_map(|set| set.edges.iter().zip(1..).map(|(edge, n)| (edge, set.is_inside(n))));
        let mut steps: Vec<(&K, bool)> = steps.collect();
        steps.sort_unstable();
        let (needed, mut count) =
            (if in_all { sets.len() } else { 1 }, sets.iter().filter(|set| set.starts_inside).count());
        let starts_inside = count >= needed;
        let crossings = steps.into_iter().filter(|(_, enters)| {
            count = if *enters { count + 1 } else { count - 1 };
            count + usize::from(!enters) == needed
        });
        Self::new(starts_inside, crossings.map(|(edge, _)| edge.clone()))
    }

    /// Whether the values that have `edges` edges at or below them are in the set.
    #[inline(always)]
    pub fn is_inside(&self, edges: usize) -> bool {
        self.starts_inside != (edges % 2 == 1)
    }

    #[inline(always)]
    pub fn contains(&self, value: &K) -> bool {
        self.is_inside(self.edges.partition_point(|edge| edge <= value))
    }

    /// Whether any value from `min` to `max` is in the set.
    pub fn overlaps(&self, min: &K, max: &K) -> bool {
        let passed = self.edges.partition_point(|edge| edge <= min);
        self.is_inside(passed) || self.edges.get(passed).is_some_and(|edge| edge <= max)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn sets_combine_as_their_members_do(
            sets in prop::collection::vec((any::<bool>(), prop::collection::btree_set(0..12, 0..6)), 1..5),
            in_all in any::<bool>(),
        ) {
            let sets: Vec<Ranges<i32>> = sets.into_iter().map(|(inside, edges)| Ranges::new(inside, edges)).collect();
            let combined = Ranges::combined(&sets.iter().collect::<Vec<_>>(), in_all);
            for value in -1..13 {
                let holders = sets.iter().filter(|set| set.contains(&value)).count();
                prop_assert_eq!(combined.contains(&value), if in_all { holders == sets.len() } else { holders > 0 });
                prop_assert_eq!(combined.overlaps(&value, &(value + 2)), (value..=value + 2).any(|v| combined.contains(&v)));
            }
        }
    }
}
