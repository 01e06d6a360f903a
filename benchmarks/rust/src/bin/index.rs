//! A search service on `tantivy`: it indexes documents in batches, in memory, and answers queries.

use drivers::{arguments, rest, text};
use tantivy::collector::Count;
use tantivy::query::QueryParser;
use tantivy::schema::{STORED, Schema, TEXT};
use tantivy::{Index, IndexWriter, ReloadPolicy, doc};

const BATCHES: u64 = 4;
const WRITER_BYTES: usize = 200 << 20;

fn main() -> tantivy::Result<()> {
    let (size, mut rng) = arguments();
    let mut schema = Schema::builder();
    let title = schema.add_text_field("title", TEXT | STORED);
    let body = schema.add_text_field("body", TEXT);
    let index = Index::create_in_ram(schema.build());
    let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual);
    let reader = reader.try_into()?;
    let parser = QueryParser::for_index(&index, vec![title, body]);
    for _ in 0..BATCHES {
        let mut writer: IndexWriter = index.writer_with_num_threads(2, WRITER_BYTES)?;
        for _ in 0..size / BATCHES {
            writer.add_document(doc!(title => text(&mut rng, 6), body => text(&mut rng, 80)))?;
        }
        writer.commit()?;
        writer.wait_merging_threads()?;
        reader.reload()?;
        let mut found = 0;
        for _ in 0..500 {
            let query = parser.parse_query(&text(&mut rng, 2))?;
            found += reader.searcher().search(&query, &Count)?;
        }
        println!("{found} found");
    }
    rest();
    Ok(())
}
