//! `summarise`, `plan` and `apply`: the work of `clone` in three steps, for a build of many modules.

pub(crate) mod apply;
pub(crate) mod plan;
pub(crate) mod summarise;

const EXAMPLE: &str = "\
Example:
  heapsplit summarise a.bc -o a.summary
  heapsplit summarise b.bc -o b.summary
  heapsplit plan a.summary b.summary --profile app.memprofdata -o slices
  heapsplit apply a.bc slices/a.slice -o a.split.bc
  heapsplit apply b.bc slices/b.slice -o b.split.bc";
