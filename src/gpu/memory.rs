//! How much memory a device has, and how much of it is left.

/// A pool of a device's own memory, as its driver reports it.
#[derive(Clone, Copy, Debug)]
pub struct Heap {
    pub size: u64,
    /// What this process may take of it, and what it has taken.
    pub budget: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    pub free: u64,
    pub total: u64,
}

impl Memory {
    /// `ours` is what our buffers take, and `limit` the most that they may.
    pub fn of(heaps: &[Heap], ours: u64, limit: u64) -> Self {
        let total = heaps.iter().map(|heap| heap.size).sum::<u64>().min(limit);
        let left = |heap: &Heap| heap.budget.map_or(heap.size, |(most, used)| most.min(heap.size).saturating_sub(used));
        // Some drivers count memory only once it has been touched.
        Self { total, free: heaps.iter().map(left).sum::<u64>().min(total.saturating_sub(ours)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    fn gibibytes(heaps: &[(u64, Option<(u64, u64)>)], ours: u64, limit: u64) -> (u64, u64) {
        let heap = |&(size, budget): &(u64, Option<(u64, u64)>)| Heap {
            size: size * GIB,
            budget: budget.map(|(most, used)| (most * GIB, used * GIB)),
        };
        let memory = Memory::of(&heaps.iter().map(heap).collect::<Vec<_>>(), ours * GIB, limit.saturating_mul(GIB));
        (memory.free / GIB, memory.total / GIB)
    }

    #[test]
    fn free_memory_never_exceeds_the_total() {
        assert_eq!(gibibytes(&[(8, Some((12, 1)))], 0, u64::MAX), (7, 8));
        assert_eq!(gibibytes(&[(8, Some((4, 6)))], 9, u64::MAX), (0, 8));
    }

    #[test]
    fn heaps_are_summed() {
        assert_eq!(gibibytes(&[(8, Some((7, 2))), (4, Some((4, 1)))], 3, u64::MAX), (8, 12));
    }

    #[test]
    fn an_allocation_counts_even_if_the_driver_does_not_see_it() {
        assert_eq!(gibibytes(&[(8, None)], 1, u64::MAX), (7, 8));
        assert_eq!(gibibytes(&[(8, Some((8, 0)))], 1, u64::MAX), (7, 8));
    }

    #[test]
    fn a_limit_stands_in_for_the_total() {
        assert_eq!(gibibytes(&[(8, Some((8, 1)))], 1, 3), (2, 3));
        assert_eq!(gibibytes(&[(8, Some((8, 7)))], 1, 3), (1, 3));
    }
}
