//! Each build's resident memory over time, in block characters and on common scales.

use super::figures::Build;
use crate::units::Bytes;

const COLUMNS: usize = 60;
const ROWS: usize = 3;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Lines of a label and a text.
pub(super) fn lines(builds: &[Build]) -> Vec<(&str, String)> {
    let samples = || builds.iter().flat_map(|it| &it.timeline);
    let seconds = samples().map(|it| it.0).fold(0.0, f64::max);
    let top = samples().map(|it| it.1).max().unwrap_or(0).max(1);
    let scales = format!("resident, from 0 to {}, over {seconds:.1} s", Bytes(top));
    let mut lines = vec![("memory", scales)];
    for build in builds {
        let heights: Vec<_> = (columns(&build.timeline, seconds).into_iter())
            .map(|bytes| (bytes * 8 * ROWS as u64).div_ceil(top) as usize)
            .collect();
        for row in (0..ROWS).rev() {
            let cells = heights
                .iter()
                .map(|it| EIGHTHS[it.saturating_sub(8 * row).min(8)]);
            let (label, axis) = if row == 0 {
                (&*build.name, '└')
            } else {
                ("", '│')
            };
            lines.push((label, [axis].into_iter().chain(cells).collect()));
        }
    }
    lines
}

/// The highest sample in each column, up to the run's end. A column with none repeats the last.
fn columns(timeline: &[(f64, u64)], seconds: f64) -> Vec<u64> {
    let (mut columns, mut last) = (Vec::new(), 0);
    for &(time, bytes) in timeline {
        let column = ((time / seconds * COLUMNS as f64) as usize).min(COLUMNS - 1);
        if columns.len() <= column {
            columns.resize(column, last);
            columns.push(0);
        }
        columns[column] = bytes.max(columns[column]);
        last = bytes;
    }
    columns
}
