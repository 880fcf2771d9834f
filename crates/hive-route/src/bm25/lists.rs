use serde::{Deserialize, Serialize};

/// Many lists in two allocations, which is what makes a saved index quick to load.
///
/// Saved bytes can be wrong, so no method trusts the ends to be in order or in range.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Lists<T> {
    ends: Vec<usize>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Sorts items into `count` lists, each given with the number of its list.
    pub(super) fn grouped(
        count: usize,
        items: &(impl Iterator<Item = (usize, T)> + Clone),
    ) -> Self {
        let mut next = vec![0; count];
        items.clone().for_each(|(list, _)| next[list] += 1);
        let mut total = 0;
        for slot in &mut next {
            total += std::mem::replace(slot, total);
        }
        let mut sorted = vec![T::default(); total];
        for (list, item) in items.clone() {
            sorted[next[list]] = item;
            next[list] += 1;
        }
        Self { ends: next, items: sorted }
    }

    pub(super) fn push(&mut self, list: &[T]) {
        self.items.extend_from_slice(list);
        self.ends.push(self.items.len());
    }

    pub(super) fn len(&self) -> usize {
        self.ends.len()
    }

    pub(super) fn get(&self, list: usize) -> &[T] {
        let end = |list: usize| self.ends.get(list).copied().unwrap_or_default();
        self.items.get(list.checked_sub(1).map_or(0, end)..end(list)).unwrap_or_default()
    }

    pub(super) fn items_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl Lists<u8> {
    /// Each list's first bytes as a number. A search through these stays in the processor's cache.
    pub(super) fn starts(&self) -> Vec<u64> {
        (0..self.len()).map(|list| start(self.get(list))).collect()
    }

    /// The number of the list that equals `wanted`, if the lists are in order.
    pub(super) fn find(&self, starts: &[u64], wanted: &[u8]) -> Option<usize> {
        let start = start(wanted);
        let first = starts.partition_point(|it| *it < start);
        let alike = starts[first..].partition_point(|it| *it == start);
        let ends = self.ends.get(first..first + alike)?;
        let number = |end| self.ends.element_offset(end).unwrap_or_default();
        ends.binary_search_by(|end| self.get(number(end)).cmp(wanted)).ok().map(|it| first + it)
    }
}

fn start(list: &[u8]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|it| list.get(it).copied().unwrap_or(0)))
}
