//! How many of a stack's inner frames are enough to tell its type.

use heapsplit_graph::AllocType;

/// For each stack, innermost frame first, the fewest frames that no stack of another type starts
/// with. It is over the stack's length if another type has all of it.
pub(super) fn deciding_depths<F: Ord>(stacks: &[Vec<F>], types: &[AllocType]) -> Vec<usize> {
    let mut order: Vec<_> = (0..stacks.len()).collect();
    order.sort_unstable_by_key(|&it| &stacks[it]);
    let mut depths = vec![1; stacks.len()];
    // In sorted order, the stack of another type that shares most is the nearest on either side.
    for _direction in 0..2 {
        let mut shared_with_other_type = 0;
        for pair in order.windows(2) {
            let (before, this) = (pair[0], pair[1]);
            let frames = stacks[before].iter().zip(&stacks[this]);
            let shared = frames.take_while(|(one, other)| one == other).count();
            shared_with_other_type = match types[before] == types[this] {
                true => shared.min(shared_with_other_type),
                false => shared,
            };
            depths[this] = depths[this].max(shared_with_other_type + 1);
        }
        order.reverse();
    }
    depths
}

#[test]
fn a_stack_is_decided_one_frame_past_the_nearest_of_another_type() {
    use AllocType::{Cold, NotCold};
    let stacks = ["abcd", "abce", "abx", "q", "abx"].map(|it| it.as_bytes().to_vec());
    let types = [Cold, Cold, NotCold, Cold, Cold];
    assert_eq!(deciding_depths(&stacks, &types), [3, 3, 4, 1, 4]);
}
