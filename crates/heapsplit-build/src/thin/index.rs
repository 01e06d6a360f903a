//! What a module's ThinLTO index says, apart from the order in which it says it.
//!
//! lld writes the entries as its hash tables hold them, so an edit to one module shuffles the indexes
//! of many others. The record codes and their fields are those of LLVM's `LLVMBitCodes.h`.

use std::collections::HashMap;

use llvm_bitcode::Bitcode;
use llvm_bitcode::bitcode::{BitcodeElement, Payload};

const MODULE_BLOCK: u32 = 8;
const MODULE_PATHS_BLOCK: u32 = 19;
const SUMMARY_BLOCK: u32 = 20;

const FUNCTION: u64 = 4;
const FUNCTION_WITH_PROFILE: u64 = 5;
const VARIABLE: u64 = 6;
const ALIAS: u64 = 8;
const VERSION: u64 = 10;
const VALUE_GUID: u64 = 16;
const FLAGS: u64 = 20;
const NEWEST_KNOWN_VERSION: u64 = 12;

/// Bytes that two indexes share only if they do the same to a module. With anything unknown in it,
/// the index stands for itself, which can only cost a hit in the cache.
pub(super) fn meaning(index: Vec<u8>) -> Vec<u8> {
    let Some(rows) = sorted_rows(&index) else {
        return index;
    };
    let words = (rows.into_iter()).flat_map(|row| [row.len() as u64].into_iter().chain(row));
    words.flat_map(u64::to_le_bytes).collect()
}

fn sorted_rows(index: &[u8]) -> Option<Vec<Vec<u64>>> {
    let top = Bitcode::new(index).ok()?.elements;
    let module = block(&top, MODULE_BLOCK)?;
    let (mut guids, mut rows) = (HashMap::new(), Vec::new());
    for record in records(block(module, SUMMARY_BLOCK)?) {
        // After a value's number come its module and the linker's verdicts on it. The rest lists
        // what it refers to, which that module's own contents decide.
        let (value, verdicts) = match record[..] {
            [VALUE_GUID, value, ref guid @ ..] => {
                guids.insert(value, guid.to_vec());
                continue;
            }
            [VERSION, ..=NEWEST_KNOWN_VERSION] | [FLAGS, _] => {
                rows.push(record);
                continue;
            }
            [FUNCTION | FUNCTION_WITH_PROFILE, value, ref rest @ ..] => (value, rest.get(..4)?),
            [VARIABLE, value, ref rest @ ..] => (value, rest.get(..3)?),
            [ALIAS, value, ref rest @ ..] => (value, rest.get(..2)?),
            _ => return None,
        };
        rows.push([&record[..1], guids.get(&value)?, verdicts].concat());
    }
    rows.sort_unstable();
    rows.extend(records(block(module, MODULE_PATHS_BLOCK)?));
    Some(rows)
}

fn block(elements: &[BitcodeElement], id: u32) -> Option<&[BitcodeElement]> {
    let mut blocks = elements.iter().filter_map(BitcodeElement::as_block);
    blocks.find(|it| it.id == id).map(|it| &it.elements[..])
}

/// Each record's code, and then its fields.
fn records(elements: &[BitcodeElement]) -> impl Iterator<Item = Vec<u64>> {
    elements
        .iter()
        .filter_map(BitcodeElement::as_record)
        .map(|record| {
            let last_field = match record.clone().take_payload() {
                Some(Payload::Array(numbers)) => numbers,
                Some(Payload::Char6String(text)) => text.bytes().map(u64::from).collect(),
                Some(Payload::Blob(bytes)) => bytes.into_iter().map(u64::from).collect(),
                None => Vec::new(),
            };
            [&[record.id], record.fields(), &last_field].concat()
        })
}
