//! Loads a batch of rows, keeps a summary of one in sixteen, frees the rest, and serves queries.
//!
//! A plain allocator leaves a summary on every page, so it can give none back.
//! Usage: `batch-load [ROWS]`.

const ROWS_PER_SUMMARY: u64 = 16;
const QUERIES_PER_ROW: u64 = 30;

#[inline(never)]
fn columns(seed: u64) -> Vec<u64> {
    (0..12).map(|column| scramble(seed + column)).collect()
}

fn scramble(number: u64) -> u64 {
    number.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29)
}

fn total(columns: &[u64]) -> u64 {
    columns.iter().fold(0, |sum, &it| sum.wrapping_add(it))
}

/// Returns the summaries, and a checksum of the whole batch.
fn load(rows: u64) -> (Vec<Vec<u64>>, u64) {
    let (mut batch, mut summaries) = (Vec::new(), Vec::new());
    for id in 0..rows {
        let row = columns(id);
        if id % ROWS_PER_SUMMARY == 0 {
            summaries.push(columns(total(&row) >> 1));
        }
        batch.push(row);
    }
    let checksum = batch.iter().fold(0, |sum, row| sum ^ total(row));
    (summaries, checksum)
}

fn main() {
    let rows = std::env::args().nth(1).and_then(|it| it.parse().ok());
    let rows: u64 = rows.unwrap_or(1_000_000);
    let (summaries, mut checksum) = load(rows);
    for query in 0..rows * QUERIES_PER_ROW {
        let summary = &summaries[scramble(query) as usize % summaries.len()];
        checksum = checksum.wrapping_add(total(summary));
    }
    println!("{} summaries, checksum {checksum}", summaries.len());
}
