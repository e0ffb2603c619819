//! Searching a long sorted list that is asked about mostly in order.

use std::cell::Cell;

thread_local! {
    /// The last answers, by a hash of the list's address. A wrong one only costs time.
    static LAST_ANSWERS: [Cell<usize>; 64] = const { [const { Cell::new(0) }; 64] };
}

/// As [`slice::partition_point`], without its cache misses where the answer is near the last one.
#[inline]
pub fn partition_point<T>(items: &[T], is_before: impl Fn(&T) -> bool) -> usize {
    let slot = (items.as_ptr().addr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 58;
    LAST_ANSWERS.with(|answers| {
        let last = &answers[slot as usize];
        // Steps that double from the last answer find two bounds around this one.
        let (mut from, mut step) = (last.get().min(items.len()), 1);
        let mut to = from;
        while items[..from].last().is_some_and(|item| !is_before(item)) {
            (to, from, step) = (from - 1, from.saturating_sub(step), 2 * step);
        }
        while items.get(to).is_some_and(&is_before) {
            (from, to, step) = (to + 1, items.len().min(to + step), 2 * step);
        }
        let answer = from + items[from..to].partition_point(&is_before);
        last.set(answer);
        answer
    })
}

/// The place of the first item with this key, in a list that is sorted by it.
#[inline]
pub fn position<T, K: Ord>(items: &[T], wanted: K, key: impl Fn(&T) -> K) -> Option<usize> {
    let at = partition_point(items, |item| key(item) < wanted);
    (key(items.get(at)?) == wanted).then_some(at)
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn it_answers_as_a_plain_search_in_any_order(
            mut items in proptest::collection::vec(0..300u16, 0..300),
            asked in proptest::collection::vec((0..300u16, 0..300usize), 1..50),
        ) {
            items.sort_unstable();
            for (value, length) in asked {
                let items = &items[..length.min(items.len())];
                let plain = items.partition_point(|it| *it < value);
                assert_eq!(super::partition_point(items, |it| *it < value), plain);
                let first = items.iter().position(|it| *it == value);
                assert_eq!(super::position(items, value, |it| *it), first);
            }
        }
    }
}
