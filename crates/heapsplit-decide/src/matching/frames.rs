//! What the frames of a stack mean in this module, whether they are a profile's or annotations'.

/// A stack is a list of frame numbers, innermost first.
pub(super) trait Frames {
    /// No frame from this number on has a spot.
    fn count(&self) -> usize;

    /// The spots that the frame can stand for.
    fn spots(&self, frame: u32) -> &[u32];

    /// Whether the frame is in code that the module does not hold.
    fn is_outside(&self, _frame: u32) -> bool {
        false
    }

    /// If the optimiser merged calls into `spot`, how many leading frames of `stack` it replaces.
    fn merged_frames(&self, _spot: u32, _stack: &[u32]) -> Option<usize> {
        None
    }

    /// Whether the chain and the stack agree as far as both go.
    fn agree(&self, chain: &[u32], stack: &[u32]) -> bool {
        let mut pairs = chain.iter().zip(stack);
        pairs.all(|(spot, &frame)| self.spots(frame).contains(spot))
    }

    /// How many frames of `stack` a chain accounts for, if it starts with a merged spot.
    fn merged_length(&self, chain: &[u32], stack: &[u32]) -> Option<usize> {
        let (&merged, outer) = chain.split_first()?;
        let replaced = self.merged_frames(merged, stack)?;
        self.agree(outer, &stack[replaced..])
            .then_some(replaced + outer.len())
    }
}
