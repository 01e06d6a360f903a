//! BLAKE3, as far as a profile's checksum needs it.

const IV: [u32; 8] = [
    0x6a09_e667,
    0xbb67_ae85,
    0x3c6e_f372,
    0xa54f_f53a,
    0x510e_527f,
    0x9b05_688c,
    0x1f83_d9ab,
    0x5be0_cd19,
];
const PERMUTATION: [usize; 16] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];
const BLOCK_SIZE: usize = 64;
const CHUNK_SIZE: usize = 1024;
const CHUNK_START: u32 = 1;
const CHUNK_END: u32 = 2;
const PARENT: u32 = 4;
const ROOT: u32 = 8;

/// The start of the hash of `data`, which is not empty.
pub fn first_bytes(data: &[u8]) -> [u8; 8] {
    let words = subtree(data, 0, ROOT);
    (u64::from(words[1]) << 32 | u64::from(words[0])).to_le_bytes()
}

fn subtree(data: &[u8], first_chunk: u64, root: u32) -> [u32; 8] {
    if data.len() <= CHUNK_SIZE {
        return chunk(data, first_chunk, root);
    }
    let half = data.len().next_power_of_two() / 2;
    let left = subtree(&data[..half], first_chunk, 0);
    let right = subtree(&data[half..], first_chunk + (half / CHUNK_SIZE) as u64, 0);
    let message = core::array::from_fn(|at| [left, right][at / 8][at % 8]);
    compress(IV, message, 0, BLOCK_SIZE, PARENT | root)
}

fn chunk(data: &[u8], index: u64, root: u32) -> [u32; 8] {
    let last = data.len().saturating_sub(1) / BLOCK_SIZE;
    data.chunks(BLOCK_SIZE)
        .enumerate()
        .fold(IV, |chain, (at, block)| {
            let mut padded = [0; BLOCK_SIZE];
            padded[..block.len()].copy_from_slice(block);
            let message =
                core::array::from_fn(|word| u32::from_le_bytes(padded.as_chunks().0[word]));
            let start = if at == 0 { CHUNK_START } else { 0 };
            let end = if at == last { CHUNK_END | root } else { 0 };
            compress(chain, message, index, block.len(), start | end)
        })
}

fn compress(
    chain: [u32; 8],
    mut message: [u32; 16],
    counter: u64,
    length: usize,
    flags: u32,
) -> [u32; 8] {
    let mut state = [0; 16];
    state[..8].copy_from_slice(&chain);
    state[8..12].copy_from_slice(&IV[..4]);
    state[12..].copy_from_slice(&[counter as u32, (counter >> 32) as u32, length as u32, flags]);
    for _ in 0..7 {
        // Four columns, and then four diagonals.
        for step in 0..8 {
            let [a, b, c, d] = core::array::from_fn(|row| 4 * row + (step + row * (step / 4)) % 4);
            for (word, turns) in [
                (message[2 * step], [16, 12]),
                (message[2 * step + 1], [8, 7]),
            ] {
                state[a] = state[a].wrapping_add(state[b]).wrapping_add(word);
                state[d] = (state[d] ^ state[a]).rotate_right(turns[0]);
                state[c] = state[c].wrapping_add(state[d]);
                state[b] = (state[b] ^ state[c]).rotate_right(turns[1]);
            }
        }
        message = PERMUTATION.map(|from| message[from]);
    }
    core::array::from_fn(|at| state[at] ^ state[at + 8])
}
