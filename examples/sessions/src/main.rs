//! A document store with sessions. The documents stay, and the sessions expire together.
//!
//! Both are JSON values from one parser, so they share pages. It takes one request a line on
//! `./sessions.socket`, and ends on SIGTERM or Ctrl-C. `src/bin/load.rs` is a client.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::Poll;
use std::{fs, io, mem};

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter};
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

const SOCKET: &str = "sessions.socket";

struct Document {
    body: Value,
    reads: u64,
}

#[derive(Default)]
struct Shard {
    documents: HashMap<String, Document>,
    carts: HashMap<String, Value>,
}

#[derive(Default)]
struct Store {
    shards: [Mutex<Shard>; 16],
    hasher: RandomState,
}

impl Store {
    fn shard(&self, key: &str) -> MutexGuard<'_, Shard> {
        let index = self.hasher.hash_one(key) as usize % self.shards.len();
        self.shards[index].lock().unwrap()
    }

    fn handle(&self, request: &Value) -> Value {
        let key = request["key"].as_str().unwrap_or_default();
        match request["op"].as_str() {
            Some("put") => {
                let body = request["body"].clone();
                let document = Document { body, reads: 0 };
                self.shard(key).documents.insert(key.to_owned(), document);
                json!("stored")
            }
            Some("get") => match self.shard(key).documents.get_mut(key) {
                Some(document) => {
                    document.reads += 1;
                    json!({"title": document.body["title"], "reads": document.reads})
                }
                None => Value::Null,
            },
            Some("login") => {
                let cart = request["cart"].clone();
                self.shard(key).carts.insert(key.to_owned(), cart);
                json!("welcome")
            }
            Some("cart") => self.shard(key).carts.get(key).cloned().unwrap_or_default(),
            Some("expire") => {
                let expire = |it: &Mutex<Shard>| mem::take(&mut it.lock().unwrap().carts).len();
                json!({"expired": self.shards.iter().map(expire).sum::<usize>()})
            }
            _ => json!({"error": "unknown op"}),
        }
    }
}

async fn serve(store: Arc<Store>, client: UnixStream) -> io::Result<()> {
    let (requests, replies) = client.into_split();
    let (mut requests, mut replies) = (BufReader::new(requests), BufWriter::new(replies));
    let mut line = String::new();
    while requests.read_line(&mut line).await? > 0 {
        let reply = match serde_json::from_str(&line) {
            Ok(request) => store.handle(&request),
            Err(error) => json!({"error": error.to_string()}),
        };
        replies.write_all(format!("{reply}\n").as_bytes()).await?;
        if requests.buffer().is_empty() {
            replies.flush().await?;
        }
        line.clear();
    }
    Ok(())
}

async fn run() -> io::Result<()> {
    let mut endings = [
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    ];
    _ = fs::remove_file(SOCKET);
    let listener = UnixListener::bind(SOCKET)?;
    let store = Arc::new(Store::default());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            tokio::spawn(serve(Arc::clone(&store), client));
        }
    });
    std::future::poll_fn(
        |task| match endings.iter_mut().any(|it| it.poll_recv(task).is_ready()) {
            true => Poll::Ready(()),
            false => Poll::Pending,
        },
    )
    .await;
    fs::remove_file(SOCKET)
}

fn main() -> io::Result<()> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.worker_threads(4).enable_io().build()?;
    runtime.block_on(run())
}
